package dev.witan.store.values;

import com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Where the values lie, under ids that rise as they are written. One thread writes, and any may
 * read. Nothing in it need survive a crash, since the log is replayed over a checkpoint. A failure
 * is thrown as an {@link EngineException}.
 */
public interface ValueEngine extends AutoCloseable {
  void put(long id, ByteString value);

  void delete(long id);

  /** Hands over the puts and deletes so far, which it may have gathered. */
  void commit();

  /** Null if there is none. It sees every put, committed or not. */
  @Nullable ByteString get(long id);

  /** The rows that lie beside the values, in the same checkpoints. */
  RowEngine rows();

  /** Reports that it gave a wrong value or none, and returns what to throw. */
  EngineException damaged(String finding);

  @Override
  void close();
}
