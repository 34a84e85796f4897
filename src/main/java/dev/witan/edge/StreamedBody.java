package dev.witan.edge;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.UniqueKillSwitch;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/**
 * Collects a unary call's body that spans several frames, within the limits and the deadline. What
 * follows a refusal is read and dropped, as in {@link Bodies}.
 */
final class StreamedBody {
  private static final int PIECES_PER_COPY = 256;

  private final HttpEntity entity;
  private final HttpCall call;
  private final CompletableFuture<Result<ByteString>> outcome = new CompletableFuture<>();
  private ByteString received = ByteString.emptyByteString();
  private int pieces;

  private StreamedBody(HttpEntity entity, HttpCall call) {
    this.entity = entity;
    this.call = call;
  }

  static CompletionStage<Result<ByteString>> read(
      HttpEntity entity, HttpCall call, ActorSystem<?> system) {
    if (entity instanceof HttpEntity.Strict strict) return Stages.ok(strict.getData());
    return start(entity, call, system).outcome;
  }

  /** The same, but it gives up with the first of the refusals. */
  static CompletionStage<Result<ByteString>> readUnless(
      Source<RpcError, ?> refusals, HttpEntity entity, HttpCall call, ActorSystem<?> system) {
    if (entity instanceof HttpEntity.Strict strict) return Stages.ok(strict.getData());
    StreamedBody body = start(entity, call, system);
    UniqueKillSwitch listening =
        refusals
            .viaMat(KillSwitches.single(), Keep.right())
            .to(Sink.foreach(body::refuse))
            .run(system);
    return body.outcome.whenComplete((result, never) -> listening.shutdown());
  }

  private static StreamedBody start(HttpEntity entity, HttpCall call, ActorSystem<?> system) {
    var body = new StreamedBody(entity, call);
    Cancellable timer =
        system
            .scheduler()
            .scheduleOnce(
                call.timeLeft(),
                () -> body.refuse(EdgeErrors.TIMED_OUT),
                system.executionContext());
    entity
        .withoutSizeLimit()
        .getDataBytes()
        .runForeach(body::add, system)
        .whenComplete(
            (done, reset) -> {
              timer.cancel();
              if (reset == null) {
                body.finish();
              } else {
                body.refuse(EdgeErrors.CANCELLED);
              }
            });
    return body;
  }

  private synchronized void add(ByteString chunk) {
    if (!outcome.isDone()) {
      // A chunk may be a slice of a larger array, which it would otherwise keep alive.
      received = received.concat(chunk.compact());
      // Many tiny pieces would take far more than their bytes.
      if (++pieces % PIECES_PER_COPY == 0) received = received.compact();
      // Room is taken for all of it at once, or thousands of bodies could each get only a part.
      call.encoding().checkStart(received).or(this::takeRoom).ifPresent(this::refuse);
    }
  }

  private Optional<RpcError> takeRoom() {
    Optional<RpcError> full =
        call.hold.raiseTo(call.encoding().expectedBytes(received, entity), false);
    if (full.isPresent()) call.connection().throttle.noteRefusal();
    return full;
  }

  private synchronized void finish() {
    ByteString whole = received;
    received = ByteString.emptyByteString();
    outcome.complete(Result.ok(whole));
  }

  private synchronized void refuse(RpcError error) {
    received = ByteString.emptyByteString();
    outcome.complete(Result.failed(error));
  }
}
