package dev.witan.edge.rpc;

import dev.witan.edge.http.ResponseBudget;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.util.ByteString;
import org.slf4j.LoggerFactory;

/**
 * Reads and encodes a measured answer a chunk at a time, each once {@code ResponseBudget} has room
 * for it.
 */
record AnswerChunks(StoredAnswer answer, AnswerFormat.Writer writer, AnswerOutput output) {
  private static final int CHUNK_BYTES = 64 << 10;

  private static final RpcError FAULT =
      new RpcError(Code.INTERNAL, "witan: reading the answer failed: see the member's log");

  record Chunk(ByteString bytes, boolean last) {}

  /** One is asked for at a time. Its bytes count as unsent from then on. */
  CompletionStage<Result<Chunk>> next() {
    var chunk = new CompletableFuture<Result<Chunk>>();
    awaitRoom(chunk);
    return chunk;
  }

  void close() {
    answer.close();
  }

  private void awaitRoom(CompletableFuture<Result<Chunk>> chunk) {
    HttpCall call = output.call();
    // A value is held as it was read, and as it is encoded.
    ResponseBudget answers = output.answers();
    long room =
        answers.clamp(
            Math.max(CHUNK_BYTES, answer.nextBytes()) * (1 + call.encoding().expansion()));
    var unused =
        answers
            .awaitTurn(call.connection(), room)
            .thenAccept(
                granted -> {
                  if (granted || answer.isClosed()) read(chunk, granted ? room : 0);
                  else awaitRoom(chunk);
                });
  }

  private void read(CompletableFuture<Result<Chunk>> chunk, long room) {
    var unused =
        output
            .reader()
            .proceed(answer, output.call(), this::encode)
            .whenComplete(
                (read, bug) -> {
                  output.call().connection().answers.giveBack(room);
                  if (bug != null)
                    LoggerFactory.getLogger(AnswerChunks.class)
                        .error("Reading an answer failed", bug);
                  chunk.complete(bug == null ? read : Result.failed(answer.failure(FAULT)));
                });
  }

  private Chunk encode() {
    boolean last = !answer.read(writer, CHUNK_BYTES);
    try {
      ByteString bytes = writer.take(last);
      output.call().countUnsent(bytes.length(), output.weight());
      return new Chunk(bytes, last);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
