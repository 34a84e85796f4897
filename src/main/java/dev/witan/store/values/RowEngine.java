package dev.witan.store.values;

/**
 * Where entities' rows lie. One thread writes. As with values, nothing need survive a crash, and a
 * failure is thrown as an {@link EngineException}.
 */
public interface RowEngine {
  void put(byte[] key, byte[] value);

  void delete(byte[] key);

  /** From the one key up to the other. */
  void deleteRange(byte[] from, byte[] to);

  /** Hands over the writes so far, which it may have gathered. */
  void commit();

  /** It sees each commit, and need not be closed. */
  RowReader latest();

  /** It sees no later write, and keeps what it sees on disk until it is closed. */
  RowReader snapshot();
}
