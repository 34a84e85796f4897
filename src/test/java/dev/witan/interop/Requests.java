package dev.witan.interop;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.support.KvGenerator;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseLeasesRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.WatchCancelRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchCreateRequest.FilterType;
import java.util.List;
import java.util.Random;

/** Seeded random requests on keys, leases and watches. */
final class Requests {
  /** No lease may expire during a run, since the servers would not agree on when. */
  private static final long LONG_TTL = 100_000;

  private static final int MAX_WATCHERS = 12;

  private final Random random;
  private final KvGenerator kv;

  Requests(long seed) {
    random = new Random(~seed);
    kv = new KvGenerator(seed);
  }

  /** The next request for a store at these revisions, whose stream has these watch ids in use. */
  Message next(long revision, long compacted, List<Long> watchers) {
    Message onKeys = kv.next(revision);
    int kind = random.nextInt(100);
    if (kind < 75) return onKeys;
    if (kind < 94) return onLeases();
    return watchers.size() > random.nextInt(MAX_WATCHERS) ? cancel(watchers) : create(compacted);
  }

  private Message onLeases() {
    // Half of the ids that the key-value requests name are never granted.
    long id = oneIn(10) ? -1 : 1 + random.nextInt(4);
    return switch (random.nextInt(12)) {
      case 0, 1 ->
          LeaseGrantRequest.newBuilder()
              .setID(id)
              .setTTL(
                  oneIn(8) ? 9_000_000_000L + random.nextInt(2) : LONG_TTL + random.nextInt(100))
              .build();
      case 2 -> LeaseRevokeRequest.newBuilder().setID(id).build();
      case 3 -> LeaseKeepAliveRequest.newBuilder().setID(id).build();
      case 4, 5 -> LeaseTimeToLiveRequest.newBuilder().setID(id).setKeys(!oneIn(4)).build();
      case 6 -> LeaseLeasesRequest.getDefaultInstance();
      default -> PutRequest.newBuilder().setKey(kv.key()).setLease(id).setPrevKv(true).build();
    };
  }

  private WatchCreateRequest create(long compacted) {
    var create =
        WatchCreateRequest.newBuilder()
            .setKey(oneIn(10) ? ByteString.EMPTY : kv.key())
            .setRangeEnd(kv.rangeEnd())
            .setPrevKv(oneIn(2));
    if (oneIn(3)) create.addFilters(oneIn(2) ? FilterType.NOPUT : FilterType.NODELETE);
    if (oneIn(3)) create.setWatchId(1 + random.nextInt(4));
    long start =
        switch (random.nextInt(5)) {
          case 0 -> compacted - 1 + random.nextInt(3);
          case 1 -> kv.someRevision() + random.nextInt(20);
          case 2 -> kv.someRevision();
          default -> 0;
        };
    // etcd 3.4 takes a negative start for history, and later versions refuse it.
    return create.setStartRevision(Math.max(0, start)).build();
  }

  private WatchCancelRequest cancel(List<Long> watchers) {
    long id = oneIn(8) ? random.nextInt(6) : watchers.get(random.nextInt(watchers.size()));
    return WatchCancelRequest.newBuilder().setWatchId(id).build();
  }

  private boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }
}
