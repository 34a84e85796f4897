package dev.witan.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.bank.FaultyBank;
import dev.witan.bank.TestBank;
import dev.witan.faults.Nemesis.Fault;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real processes under faults. {@code -Dfaults.minutes} and {@code -Dfaults.seed} vary the run. */
@Tag("interop")
class FaultsIT {
  private static final long SEED = Long.getLong("faults.seed", 1);

  @Test
  void everyGuaranteeHoldsUnderEveryFault() throws IOException {
    var length = Duration.ofMinutes(Long.getLong("faults.minutes", 2));

    var verdict =
        FaultRun.run(
            "storm",
            SEED,
            length,
            EnumSet.allOf(Fault.class),
            Boundary.HONEST,
            List.of(TestBank.First.class, TestBank.Second.class));

    if (!verdict.findings().isEmpty()) throw new AssertionError(verdict.text());
  }

  /** Each bug has a kind of finding that the others cannot cause, so they share a run. */
  @Test
  void everyPlantedBugIsCaught() throws IOException {
    var verdict =
        FaultRun.run(
            "planted",
            SEED,
            Duration.ZERO,
            Set.of(Fault.ISOLATE_LEADER),
            new PlantedBugs(),
            List.of(FaultyBank.class));

    assertThat(verdict.findings().stream().map(Checkers::kind).distinct())
        .as("%s", verdict.text())
        .containsExactlyInAnyOrder(
            "Stale read",
            "Doubled write",
            "Wrong event",
            "Doubled timer",
            "Lost message",
            "Wrong total");
  }

  /** The members are sound, and the clients are deceived on the way. */
  private static final class PlantedBugs implements Boundary {
    private final AtomicLong puts = new AtomicLong();
    private final AtomicBoolean dropped = new AtomicBoolean();

    @Override
    public Result<Message> call(Node node, Message request, Duration deadline) {
      // Reads skip the read index.
      if (request instanceof RangeRequest read)
        return HONEST.call(node, read.toBuilder().setSerializable(true).build(), deadline);
      if (request instanceof TxnRequest txn && txn.getCompareCount() == 0) {
        var reads = txn.toBuilder();
        reads
            .getSuccessBuilderList()
            .forEach(op -> op.getRequestRangeBuilder().setSerializable(true));
        reads
            .getFailureBuilderList()
            .forEach(op -> op.getRequestRangeBuilder().setSerializable(true));
        return HONEST.call(node, reads.build(), deadline);
      }
      Result<Message> answer = HONEST.call(node, request, deadline);
      // Now and then a put is sent again, as if its answer had been lost.
      boolean again =
          request instanceof PutRequest put
              && put.getLease() == 0
              && answer instanceof Result.Ok
              && puts.incrementAndGet() % 100 == 0;
      return again ? HONEST.call(node, request, deadline) : answer;
    }

    /** One watcher misses one event of one transaction, so its revisions still have no gap. */
    @Override
    public List<Event> relay(String watcher, List<Event> events) {
      boolean drop =
          !watcher.equals(Workloads.WITNESS)
              && events.size() > 1
              && events.get(0).getKv().getModRevision() == events.get(1).getKv().getModRevision()
              && !dropped.getAndSet(true);
      return drop ? events.subList(1, events.size()) : events;
    }
  }
}
