package dev.witan.store.lease;

import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.saved;
import static dev.witan.store.Kv.sweepAll;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.Kv;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.LeaseReadings;
import dev.witan.wire.store.LeaseRenewals;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeasePropertyTest {
  /** Few enough to be granted again while history still names their former selves. */
  private static final List<Long> IDS = List.of(Long.MIN_VALUE, -1L, 1L, 2L, 3L, Long.MAX_VALUE);

  private final LeaseModel model = new LeaseModel();
  private final List<Lease> everSeen = new ArrayList<>(List.of(Lease.getDefaultInstance()));

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void leasesKeysAndAlarmsFollowTheModelThroughSweepsAndReloads(long seed) throws IOException {
    var random = new Random(seed);
    var unswept = Stores.inMemory();
    var reloaded = Stores.inMemory();
    var outcomes = new HashSet<Optional<RpcError>>();
    for (int step = 1; step <= 2000; step++) {
      Command command = next(random);
      Optional<RpcError> expected = model.apply(command);
      Result<Message> result = Stores.whole(unswept.apply(command));
      assertThat(result.<Optional<RpcError>>fold(done -> Optional.empty(), Optional::of))
          .isEqualTo(expected);
      assertThat(Stores.whole(reloaded.apply(command))).isEqualTo(result);
      assertThat(Set.copyOf(unswept.takeTouchedLeases())).isEqualTo(model.touched);
      outcomes.add(expected);
      everSeen.addAll(model.leases.values());
      assertLikeModel(unswept.view());
      assertLikeModel(reloaded.view());

      if (step % 40 != 0) continue;
      Command compaction = Kv.command(compact(model.revision - random.nextInt(20)).build());
      assertThat(reloaded.apply(compaction)).isEqualTo(unswept.apply(compaction));
      sweepAll(reloaded);
      long swept = reloaded.view().bytes();
      reloaded = Stores.read(saved(reloaded.view()).newInput());
      assertThat(saved(reloaded.view())).isEqualTo(saved(unswept.view()));
      assertThat(reloaded.view().hash()).isEqualTo(unswept.view().hash());
      assertThat(reloaded.view().hashKv(0)).isEqualTo(unswept.view().hashKv(0));
      assertThat(reloaded.view().liveBytes()).isEqualTo(unswept.view().liveBytes());
      assertThat(reloaded.view().bytes()).isEqualTo(swept);
    }
    assertThat(outcomes).as("success and five refusals").hasSize(6);
  }

  @Test
  void theHashTellsApartAllStoresThatDifferAndHashKvOnlyTheirHistories() {
    var random = new Random(1);
    var store = Stores.inMemory();
    var hashOfImage = new HashMap<ByteString, Integer>();
    var hashAtRevision = new HashMap<Long, Integer>();
    for (int step = 0; step < 600; step++) {
      var unused = store.apply(next(random));
      StoreView view = store.view();
      view.leases().forEach(everSeen::add);
      hashOfImage.put(saved(view), view.hash());
      hashAtRevision.putIfAbsent(view.revision(), view.hashKv(0).orThrow().getHash());
    }
    assertThat(hashOfImage.values()).hasSizeGreaterThan(200).doesNotHaveDuplicates();
    assertThat(hashAtRevision.values()).doesNotHaveDuplicates();
    hashAtRevision.forEach(
        (revision, hash) ->
            assertThat(store.view().hashKv(revision).orThrow().getHash()).isEqualTo(hash));
  }

  @Test
  void hashKvRefusesRevisionsThatTheStoreDoesNotHold() {
    var store = Stores.inMemory();
    for (int i = 0; i < 3; i++) apply(store, put("key", "v"));
    apply(store, compact(3));
    assertThat(store.view().hashKv(2)).isEqualTo(Result.failed(StoreErrors.COMPACTED));
    assertThat(store.view().hashKv(5)).isEqualTo(Result.failed(StoreErrors.FUTURE_REVISION));
  }

  private void assertLikeModel(StoreView view) {
    assertThat(view.revision()).isEqualTo(model.revision);
    assertThat(view.leases()).isEqualTo(List.copyOf(model.leases.values()));
    assertThat(view.leaseCount()).isEqualTo(model.leases.size());
    assertThat(view.alarms()).isEqualTo(List.copyOf(model.alarms));
    for (long id : IDS)
      assertThat(Lists.transform(view.keysOf(id), ByteString::toStringUtf8))
          .isEqualTo(model.keysOf(id));
    assertThat(
            Stores.range(view, Kv.all().build()).getKvsList().stream()
                .collect(Collectors.toMap(kv -> kv.getKey().toStringUtf8(), KeyValue::getLease)))
        .isEqualTo(model.leaseOfKey);
  }

  private Command next(Random random) {
    long id = IDS.get(random.nextInt(IDS.size()));
    String key = "k" + random.nextInt(12);
    var command = Command.newBuilder();
    switch (random.nextInt(14)) {
      case 0, 1, 2, 3 -> command.setPut(put(key, "v").setLease(id));
      case 4 -> command.setPut(put(key, "v").setIgnoreLease(random.nextBoolean()));
      case 5 -> command.setDeleteRange(delete(key, ""));
      case 6, 7 ->
          command.setLeaseGrant(
              LeaseGrantRequest.newBuilder().setID(id).setTTL(1L + random.nextInt(9)));
      case 8 -> command.setLeaseRevoke(LeaseRevokeRequest.newBuilder().setID(id));
      case 9 -> command.setLeaseRenewals(LeaseRenewals.newBuilder().addIds(id).addIds(2));
      case 10 -> command.setLeaseExpiries(readings(random));
      case 11 -> command.setLeaseCheckpoints(readings(random));
      default ->
          command.setAlarm(
              AlarmRequest.newBuilder()
                  .setAction(
                      random.nextInt(12) == 0
                          ? AlarmRequest.AlarmAction.ACTIVATE
                          : AlarmRequest.AlarmAction.DEACTIVATE)
                  .setMemberID(random.nextInt(2))
                  .setAlarmValue(random.nextInt(3)));
    }
    return command.build();
  }

  /** From the recent past, so that some are void. */
  private LeaseReadings.Builder readings(Random random) {
    var readings = LeaseReadings.newBuilder();
    for (int i = 0; i < 2; i++) {
      Lease seen = everSeen.get(Math.max(0, everSeen.size() - 1 - random.nextInt(60)));
      readings.addLeases(seen.toBuilder().setRemainingMillis(random.nextInt(9000)));
    }
    return readings;
  }
}
