package dev.witan.client;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.Message;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.TargetRequest;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/**
 * Repeats a command's membership calls while their outcome may yet change, each under one request
 * id and all within one time limit. It blocks.
 */
public final class Petitioner {
  private static final Duration PAUSE = Duration.ofMillis(200);

  private final Duration patience;
  private final long deadline;
  private final Consumer<Outcome> onWait;
  private volatile boolean interrupted;

  public Petitioner(Duration patience, Consumer<Outcome> onWait) {
    this.patience = patience;
    this.onWait = onWait;
    deadline = System.nanoTime() + patience.toNanos();
  }

  public Outcome list(Failover cluster) {
    return ask(cluster, "List", ListRequest.newBuilder(), "");
  }

  /**
   * The last outcome, or {@code leader_gone} if an earlier try may still commit.
   *
   * @throws StepException if the call is refused for good before it has an outcome
   */
  public Outcome ask(Failover cluster, String method, Message.Builder call, String requestId) {
    // A repeat of a transfer to whoever is best placed would move the lead again. So members refuse
    // it if it has a request id.
    boolean remembered = !(call instanceof TargetRequest.Builder aim && aim.getMemberId() == 0);
    boolean inDoubt = false;
    while (true) {
      Outcome outcome = attempt(cluster, method, call, remembered ? requestId : "", inDoubt);
      if (outcome.getOutcome() == Outcome.Kind.ok) return outcome;
      inDoubt |= outcome.getOutcome() == Outcome.Kind.leader_gone;
      boolean again = outcome.getRetryable() && (remembered || !inDoubt);
      if (!again || interrupted || deadline - System.nanoTime() < PAUSE.toNanos())
        return inDoubt ? outcome.toBuilder().setOutcome(Outcome.Kind.leader_gone).build() : outcome;
      onWait.accept(outcome);
      Uninterruptibles.sleepUninterruptibly(PAUSE);
    }
  }

  /** Lets the try under way end, and begins no more. Any thread may call it. */
  public void interrupt() {
    interrupted = true;
  }

  public boolean isInterrupted() {
    return interrupted;
  }

  private Outcome attempt(
      Failover cluster, String method, Message.Builder call, String requestId, boolean inDoubt) {
    Rpc<Outcome> rpc = Rpc.membership(method);
    try {
      Outcome outcome =
          cluster.run(
              "make the call",
              call instanceof ListRequest.Builder,
              member -> {
                Duration each =
                    Collections.min(List.of(patience, member.timeout(), MembershipCalls.LONGEST));
                // Even without a leader, since a member that was removed knows the outcome.
                return member.attempt(rpc, MembershipCalls.stamped(call, requestId, each), false);
              });
      if (outcome.getOutcome() == Outcome.Kind.not_leader
          || outcome.getOutcome() == Outcome.Kind.leader_gone) cluster.moveOn();
      return outcome;
    } catch (StepException e) {
      if (!e.isPassing() && !e.isInDoubt() && !inDoubt) throw e;
      return Outcome.newBuilder()
          .setOutcome(e.isInDoubt() ? Outcome.Kind.leader_gone : Outcome.Kind.not_leader)
          .setRetryable(e.isPassing())
          .setMessage(String.valueOf(e.getMessage()))
          .build();
    }
  }
}
