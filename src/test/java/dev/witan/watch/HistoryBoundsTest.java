package dev.witan.watch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Settings;
import dev.witan.member.Keys;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.replica.Committed;
import dev.witan.member.replica.SimulatedCluster;
import dev.witan.member.replica.SimulatedMember;
import dev.witan.member.upkeep.HeldWrites;
import dev.witan.member.upkeep.Quota;
import dev.witan.member.upkeep.Upkeep;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.support.MemoryEngine;
import dev.witan.support.Stores;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.Collections;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What keeps compacted history from filling the heap. */
class HistoryBoundsTest {
  @Test
  void aMemberThatNeverRestsBetweenEntriesStillFreesCompactedHistory() {
    var machine = new LogApplier(SnapshotMeta.getDefaultInstance(), Stores.inMemory());
    Command put = Command.newBuilder().setPut(Keys.request("key")).build();
    long oneRound = 0;
    for (int round = 0; round < 10; round++) {
      var batch = new ArrayList<>(Collections.nCopies(2000, committed(put)));
      batch.add(committed(Keys.compaction(machine.applied().view().revision() + 2000)));
      machine.apply(batch, answer -> {}, (command, view) -> {}, command -> {});
      if (round == 0) oneRound = machine.applied().view().bytes();
    }
    assertThat(machine.applied().view().bytes()).isLessThan(2 * oneRound);
  }

  private static Committed<Answer> committed(Command command) {
    return new Committed<Answer>(
        Entry.newBuilder()
            .setProposal(Proposal.newBuilder().setCommand(command.toByteString()))
            .build(),
        null);
  }

  @Test
  void theViewsKeptForWatchersKeepTheirValuesUntilTheHeapIsShort() {
    var store = new Store(new MemoryEngine(), 0);
    var views = new RecentViews();
    for (long revision = 2; revision <= 20; revision++) {
      store.apply(Command.newBuilder().setPut(Keys.request("key")).build()).orThrow();
      views.add(store.view(), 0);
      store.apply(Keys.compaction(revision)).orThrow();
      store.sweep();
      views.add(store.view(), 0);
      store.collect();
    }
    StoreView latest = views.latest();
    assertThat(Keys.writesIn(views.holding(5, Long.MIN_VALUE))).hasSize(4);

    latest.readers().limit(latest, 0, 0, 0);
    store.collect();

    assertThat(views.holding(5, Long.MIN_VALUE)).isSameAs(latest);
    assertThat(Stores.checkpoint(latest)).hasSize(1);
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aCompactionThatOvertakesTheQuotasReadDoesNotHangTheMember() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    SimulatedMember leader = cluster.leader();
    cluster.await(cluster.put(leader)).orThrow();
    var upkeep =
        new Upkeep(
            Settings.defaults().with("auto-compaction-retention", "10ms"),
            new Quota(1, 1L << 30, false),
            new HeldWrites(),
            leader.process.replica,
            (warning, at) -> {},
            cluster.time.now());
    Supplier<StoreView> view = () -> leader.process.machine.applied().view();
    BooleanSupplier alarmedAfterTick =
        () -> {
          upkeep.tick(cluster.time.now(), true, view);
          return !view.get().alarms().isEmpty();
        };

    cluster.network.dropped = Envelope::hasHeartbeatReply;
    assertThat(cluster.time.runUntil(alarmedAfterTick, SimulatedCluster.ELECTION / 2)).isFalse();
    assertThat(view.get().compactRevision()).isEqualTo(2);

    cluster.network.heal();
    cluster.runUntil("the alarm", alarmedAfterTick);
  }
}
