package dev.witan.edge.rpc;

import dev.witan.edge.http.ChunkedOutput;
import dev.witan.edge.http.Content;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import java.util.Map;
import org.apache.pekko.util.ByteString;

/**
 * A unary answer that is read from the store as the socket drains. It runs no stream, since a flood
 * of those would cost an actor each.
 */
final class StoredContent implements Content, Content.Cursor {
  private final long length;
  private final AnswerChunks chunks;
  private final AnswerFormat format;
  private Runnable onReady = () -> {};
  private ByteString waiting = ByteString.emptyByteString();
  private Next afterWaiting = Next.LATER;
  private boolean asked;

  StoredContent(long length, StoredAnswer answer, AnswerFormat format, AnswerOutput output) {
    this.length = length;
    this.format = format;
    chunks = new AnswerChunks(answer, format.writer(), output);
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public synchronized Cursor open(Runnable whenReady) {
    onReady = whenReady;
    return this;
  }

  @Override
  public ByteString take(int most) {
    ByteString taken;
    boolean ask;
    synchronized (this) {
      taken = waiting.take(most);
      waiting = waiting.drop(most);
      ask = !asked && afterWaiting == Next.LATER && waiting.length() < ChunkedOutput.BYTES;
      asked |= ask;
    }
    if (ask) {
      var unused = chunks.next().thenAccept(this::arrived);
    }
    return taken;
  }

  @Override
  public synchronized Next next() {
    return waiting.nonEmpty() ? Next.MORE : afterWaiting;
  }

  @Override
  public Map<String, String> trailers() {
    return format.trailers();
  }

  @Override
  public synchronized void close() {
    chunks.close();
    waiting = ByteString.emptyByteString();
    afterWaiting = Next.FAILURE;
  }

  private void arrived(Result<AnswerChunks.Chunk> read) {
    Runnable listener;
    synchronized (this) {
      if (afterWaiting != Next.LATER) return;
      asked = false;
      if (read instanceof Result.Failed<AnswerChunks.Chunk> failed) {
        afterWaiting = format.breakOff(failed.error()) ? Next.END : Next.FAILURE;
      } else {
        waiting = waiting.concat(read.orThrow().bytes());
        if (read.orThrow().last()) afterWaiting = Next.END;
      }
      listener = onReady;
    }
    listener.run();
  }
}
