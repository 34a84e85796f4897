package dev.witan.watch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.protobuf.ByteString;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WatchPropertyTest {
  private static WatchCreateRequest.Builder watch(String key, String end) {
    return WatchCreateRequest.newBuilder()
        .setKey(ByteString.copyFromUtf8(key))
        .setRangeEnd(ByteString.copyFromUtf8(end));
  }

  /** One seeded interleaving of a writer, the follower of its views, and two clients. */
  private static final class Run {
    final Random random;
    final WatchedStore store = new WatchedStore();
    final List<WatchClient> clients = List.of(new WatchClient(store), new WatchClient(store));

    Run(long seed) {
      random = new Random(seed);
    }

    void play() {
      for (int step = 0; step < 400; step++) {
        WatchClient client = clients.get(random.nextInt(2));
        switch (random.nextInt(10)) {
          case 0, 1 -> write();
          case 2 -> store.publish();
          case 3, 4 -> Optional.ofNullable(store.tasks.poll()).ifPresent(Runnable::run);
          case 5, 6 -> client.read(1 + random.nextInt(client == clients.get(0) ? 20 : 2));
          case 7, 8 -> ask(client);
          default -> disturb(client);
        }
      }
      store.publish();
      clients.forEach(WatchClient::catchUp);
    }

    private String key() {
      return "k" + random.nextInt(6);
    }

    private void write() {
      if (random.nextInt(4) == 0) {
        String from = key();
        store.delete(from, random.nextBoolean() ? from + "0" : "z");
      } else {
        store.put(Stream.generate(this::key).limit(1L + random.nextInt(4)).distinct().toList());
      }
    }

    private void ask(WatchClient client) {
      List<Long> ids = client.ids();
      if (ids.size() > random.nextInt(12)) {
        client.cancel(ids.get(random.nextInt(ids.size())));
      } else if (random.nextBoolean()) {
        client.askProgress();
      } else {
        var request =
            watch(key(), List.of("", "k6", "\0").get(random.nextInt(3)))
                .setPrevKv(random.nextBoolean())
                .setFragment(random.nextBoolean())
                .setProgressNotify(random.nextBoolean());
        if (random.nextBoolean())
          request.setStartRevision(Math.max(1, store.revision + 3 - random.nextInt(15)));
        if (random.nextInt(4) == 0) request.addFiltersValue(random.nextInt(2));
        client.create(request);
      }
    }

    private void disturb(WatchClient client) {
      switch (random.nextInt(8)) {
        case 0 -> {
          store.publish();
          store.compact(store.revision - random.nextInt(5));
          store.publish();
        }
        case 1 -> {
          for (int missed = random.nextInt(6); missed > 0; missed--) write();
          if (random.nextBoolean()) store.compact(store.revision - random.nextInt(5));
          store.installSnapshot();
        }
        case 2 -> store.endGrace();
        case 3 -> client.catchUp();
        default -> client.progressInterval();
      }
    }
  }

  @Test
  void eventsAreOrderedCompleteAndNeverRepeatedAndProgressNeverOvertakesThem() {
    Multiset<String> seen = HashMultiset.create();
    for (long seed = 1; seed <= 300; seed++) {
      var run = new Run(seed);
      assertThatCode(run::play).as("seed %d", seed).doesNotThrowAnyException();
      run.clients.forEach(client -> seen.addAll(client.seen));
    }
    for (String kind :
        List.of("events", "fragment", "progress", "notification", "compacted", "cancelled"))
      assertThat(seen.count(kind)).as(kind).isGreaterThan(300);
  }

  private final WatchedStore store = new WatchedStore();
  private final WatchClient reader = new WatchClient(store);

  @Test
  void aLongHistoryComesInPiecesOfWholeRevisions() {
    reader.create(watch("k", "l"));
    reader.create(watch("k6", ""));
    List<String> keys = IntStream.range(0, 7).mapToObj(i -> "k" + i).toList();
    for (int i = 0; i < 1500; i++) store.put(keys);
    store.put(List.of("rare"));
    store.publish();
    reader.create(watch("rare", "").setStartRevision(1));
    reader.askProgress();
    reader.catchUp();
    assertThat(reader.seen.count("events")).isBetween(20, 40);
    assertThat(reader.seen.count("progress")).isEqualTo(1);
  }

  @Test
  void aStalledReaderHoldsNoEventsAndDelaysNobody() {
    var stalled = new WatchClient(store);
    stalled.create(watch("k", "l"));
    stalled.catchUp();
    reader.create(watch("k", "l"));
    for (int i = 0; i < 500; i++) {
      store.put(List.of("k"));
      store.publish();
      store.compact(store.revision);
      store.publish();
      reader.catchUp();
    }
    assertThat(reader.seen.count("events")).isEqualTo(500);
    assertThat(stalled.wakes).isEqualTo(1);

    // Had anything been set aside for it, that would come first.
    store.endGrace();
    stalled.catchUp();
    assertThat(stalled.seen).containsExactly("compacted");
  }

  @Test
  void aWatcherThatIsToldOfNothingOutlivesEveryCompaction() {
    reader.create(watch("quiet", ""));
    reader.catchUp();
    store.put(List.of("busy"));
    store.put(List.of("busy"));
    store.publish();
    store.compact(store.revision);
    store.publish();
    store.runTasks();
    store.endGrace();
    assertThat(reader.wakes).isZero();

    store.put(List.of("quiet"));
    store.publish();
    reader.catchUp();
    assertThat(reader.seen).containsExactly("events");
  }

  @Test
  void aClientThatAsksWithoutReadingIsMadeToWait() {
    for (int asked = 0; reader.stream.takesRequests(); asked++) {
      assertThat(asked).isLessThan(1000);
      reader.create(watch("k", ""));
    }
    reader.catchUp();
    assertThat(reader.stream.takesRequests()).isTrue();
  }

  @Test
  void eventsGatherForAMomentOnlyAfterManyWatchersWereTold() {
    for (int watchers = 1; watchers <= 60; watchers++) {
      reader.create(watch("k", "l"));
      reader.catchUp();
      if (watchers != 19 && watchers != 60) continue;
      store.put(List.of("k"));
      store.publish();
      reader.catchUp();
    }

    assertThat(store.pauses).containsExactly(3L);
    assertThat(reader.seen.count("events")).isEqualTo(19 + 60);
  }

  @Test
  void watchersOfOneRangeShareTheirEventsUnlessTheyAskForOthers() {
    for (boolean previous : List.of(false, false, true))
      reader.create(watch("k", "l").setPrevKv(previous));
    reader.catchUp();
    store.put(List.of("k"));
    store.put(List.of("k"));
    store.publish();
    store.runTasks();

    var lists =
        Stream.generate(() -> ((WatchResponse) reader.stream.poll().toMessage()).getEventsList())
            .limit(3)
            .toList();

    assertThat(lists.get(1)).hasSize(2).isSameAs(lists.get(0));
    assertThat(lists.get(2).get(1).hasPrevKv()).isTrue();
  }
}
