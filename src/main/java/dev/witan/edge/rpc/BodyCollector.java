package dev.witan.edge.rpc;

import dev.witan.edge.http.RequestBody;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.replica.MemberErrors;
import dev.witan.net.Loop;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.UniqueKillSwitch;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/**
 * Collects a body that comes in several reads, within the limits and the deadline. While there is
 * no room for it, its client is granted no window. What follows a refusal is read and dropped.
 */
final class BodyCollector implements RequestBody.Reader {
  private final RequestBody body;
  private final HttpCall call;
  private final CompletableFuture<Result<ByteString>> outcome = new CompletableFuture<>();
  private ByteString received = ByteString.emptyByteString();
  private int withheld;
  private boolean waiting;
  private boolean ended;

  private BodyCollector(RequestBody body, HttpCall call) {
    this.body = body;
    this.call = call;
  }

  static CompletionStage<Result<ByteString>> read(RequestBody body, HttpCall call) {
    return body.hasEnded() ? Stages.ok(body.takeWhole()) : start(body, call).outcome;
  }

  /** The same, but it gives up with the first of the refusals. */
  static CompletionStage<Result<ByteString>> readUnless(
      Source<RpcError, ?> refusals, RequestBody body, HttpCall call, ActorSystem<?> system) {
    if (body.hasEnded()) return Stages.ok(body.takeWhole());
    BodyCollector collector = start(body, call);
    Loop loop = call.connection().loop();
    UniqueKillSwitch listening =
        refusals
            .viaMat(KillSwitches.single(), Keep.right())
            .to(Sink.foreach(error -> loop.execute(() -> collector.refuse(error))))
            .run(system);
    return collector.outcome.whenComplete((result, never) -> listening.shutdown());
  }

  private static BodyCollector start(RequestBody body, HttpCall call) {
    var collector = new BodyCollector(body, call);
    Loop.Timer deadline =
        call.connection()
            .loop()
            .schedule(call.timeLeft(), () -> collector.refuse(MemberErrors.TIMED_OUT));
    var unused = collector.outcome.thenRun(deadline::cancel);
    body.readWith(collector);
    return collector;
  }

  @Override
  public void add(ByteString bytes) {
    withheld += bytes.length();
    if (!outcome.isDone()) received = body.append(received, bytes);
    proceed();
  }

  @Override
  public void end() {
    ended = true;
    proceed();
  }

  @Override
  public void breakOff() {
    refuse(EdgeErrors.CANCELLED);
  }

  private void proceed() {
    Optional<RpcError> refusal = call.encoding().checkStart(received);
    if (refusal.isPresent()) {
      refuse(refusal.get());
    } else if (outcome.isDone() || (!waiting && takeRoom())) {
      grant();
      if (ended) finish(Result.ok(received));
    }
  }

  /** For all of it at once, or thousands of bodies could each get only a part. */
  private boolean takeRoom() {
    if (received.isEmpty()) return true;
    long size = call.encoding().expectedBytes(received, body.declaredLength());
    boolean whole = received.length() >= size;
    if (call.reservation.tryRaiseTo(size, whole)) {
      body.window.widen(size);
      return true;
    }
    waiting = true;
    int buffered = received.length() - withheld + RequestBody.FIRST_WINDOW;
    var unused =
        call.reservation
            .awaitRoom(size, whole, Math.min(size, buffered), call.timeLeft())
            .thenAccept(this::waited);
    return false;
  }

  private void waited(Result<Boolean> room) {
    waiting = false;
    if (room instanceof Result.Failed<Boolean> failed) refuse(failed.error());
    else proceed();
  }

  private void refuse(RpcError error) {
    finish(Result.failed(error));
    grant();
  }

  private void finish(Result<ByteString> result) {
    received = ByteString.emptyByteString();
    outcome.complete(result);
  }

  private void grant() {
    int bytes = withheld;
    withheld = 0;
    if (bytes > 0) body.window.consumed(bytes);
  }
}
