package dev.witan.edge;

import dev.witan.store.StoredAnswer;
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
 * Reads and encodes a measured answer a chunk at a time, each once {@link Answers} has room for it.
 */
final class AnswerChunks {
  private static final int CHUNK_BYTES = 64 << 10;

  private static final RpcError FAULT =
      new RpcError(Code.INTERNAL, "witan: reading the answer failed: see the member's log");

  record Chunk(ByteString bytes, boolean last) {}

  private final StoredAnswer answer;
  private final AnswerFormat.Writer writer;
  private final AnswerExit exit;

  AnswerChunks(StoredAnswer answer, AnswerFormat.Writer writer, AnswerExit exit) {
    this.answer = answer;
    this.writer = writer;
    this.exit = exit;
  }

  /** One is asked for at a time. Its bytes are owed to the client from then on. */
  CompletionStage<Result<Chunk>> next() {
    var chunk = new CompletableFuture<Result<Chunk>>();
    awaitRoom(chunk);
    return chunk;
  }

  void close() {
    answer.close();
  }

  private void awaitRoom(CompletableFuture<Result<Chunk>> chunk) {
    HttpCall call = exit.call();
    // A value is held as it was read, and as it is encoded.
    long room =
        exit.answers()
            .clamp(Math.max(CHUNK_BYTES, answer.nextBytes()) * (1 + call.encoding().expansion()));
    var unused =
        exit.answers()
            .awaitTurn(call.connection(), room)
            .thenAccept(
                granted -> {
                  if (granted || answer.isClosed()) read(chunk, granted ? room : 0);
                  else awaitRoom(chunk);
                });
  }

  private void read(CompletableFuture<Result<Chunk>> chunk, long room) {
    var unused =
        exit.reader()
            .proceed(answer, exit.call(), this::encode)
            .whenComplete(
                (read, bug) -> {
                  exit.call().connection().answers.giveBack(room);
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
      exit.call().owe(bytes.length(), exit.weight());
      return new Chunk(bytes, last);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
