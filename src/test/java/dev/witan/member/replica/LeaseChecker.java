package dev.witan.member.replica;

import static dev.witan.member.replica.Checker.require;

import dev.witan.store.kv.StoreView;
import dev.witan.support.Timeline;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.Lease;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Holds leases to the true time, which no member knows. */
final class LeaseChecker {
  private final Timeline time;

  /** When each id's latest grant or renewal was committed, which is after its holder sent it. */
  private final Map<Long, Long> renewedAt = new HashMap<>();

  /** The true deadline of each live lease. */
  private final Map<Long, Long> deadlines = new HashMap<>();

  int expiries;

  LeaseChecker(Timeline time) {
    this.time = time;
  }

  boolean areAllGone() {
    return deadlines.isEmpty();
  }

  void committed(Command command, List<Long> touched, StoreView after) {
    for (long id : touched) {
      Optional<Lease> lease = after.lease(id);
      if (command.hasLeaseExpiries()) {
        require(time.now() >= deadlines.remove(id), "a lease expired early");
        expiries++;
      } else if (command.hasLeaseCheckpoints()) {
        require(
            time.now() + lease.orElseThrow().getRemainingMillis() >= deadlines.get(id),
            "a checkpoint cut a lease short");
      } else {
        renewedAt.put(id, time.now());
        deadlines.put(id, time.now() + 1000 * lease.orElseThrow().getTtl());
      }
    }
  }

  /** A holder was told that its lease runs from when it asked. */
  void promised(long id, long askedAt) {
    require(
        renewedAt.getOrDefault(id, -1L) >= askedAt, "a renewal was acknowledged and not committed");
  }

  void forwarded(Command command) {
    require(
        !command.hasLeaseExpiries() && !command.hasLeaseCheckpoints(),
        "a member that does not lead acted on its lease clock");
  }
}
