package dev.witan.edge.service;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.CallContext;
import dev.witan.store.OpenAnswers;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RangeStreamResponse;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.Done;

/** The answer to a range, as the messages of a RangeStream. One piece is asked for at a time. */
final class RangePieces {
  private final Answer range;
  private final int maxBytes;
  private final AnswerReader reader;
  private final CallContext call;

  /** The stream may end while a piece is being cut, and then never sees that one. */
  private final OpenAnswers untaken = new OpenAnswers();

  private volatile boolean finished;
  private volatile boolean delivered;

  RangePieces(Answer range, int maxBytes, AnswerReader reader, CallContext call) {
    this.range = range;
    this.maxBytes = maxBytes;
    this.reader = reader;
    this.call = call;
  }

  CompletionStage<Optional<Answer>> next() {
    delivered = finished;
    if (finished) return completedFuture(Optional.empty());
    if (range instanceof StoredAnswer stored)
      return reader
          .begin(stored, call, () -> cut(stored))
          .thenApply(piece -> Optional.of(piece.orThrow()));
    finished = true;
    return completedFuture(
        Optional.of(
            Answer.of(
                RangeStreamResponse.newBuilder()
                    .setRangeResponse((RangeResponse) range.toMessage())
                    .build())));
  }

  CompletionStage<Done> close() {
    range.close();
    if (!delivered) untaken.close();
    return completedFuture(Done.done());
  }

  private Answer cut(StoredAnswer rest) {
    Answer piece =
        rest.nextPiece(
            maxBytes,
            head -> RangeResponse.getDefaultInstance(),
            RangeStreamResponse.getDefaultInstance());
    finished = rest.isFinished();
    return untaken.add(piece);
  }
}
