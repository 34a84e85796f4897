package dev.witan.member.lease;

import dev.witan.store.kv.StoreView;
import dev.witan.wire.store.Lease;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeSet;

/**
 * Times each lease from when this member applied its latest grant or renewal. That is after its
 * holder sent it, so on no member does a lease run out early.
 */
final class LeaseClock {
  /** A lease is next looked at when it expires or is due for a checkpoint, whichever is first. */
  private record Timer(long id, long renewal, long deadline, long visitAt) {}

  /** What is to be put in the log. */
  record Due(List<Lease> expired, List<Lease> checkpoints) {}

  private final long checkpointMillis;
  private final Map<Long, Timer> timers = new HashMap<>();
  private final TreeSet<Timer> agenda =
      new TreeSet<>(Comparator.comparingLong(Timer::visitAt).thenComparingLong(Timer::id));

  LeaseClock(long checkpointMillis) {
    this.checkpointMillis = checkpointMillis;
  }

  /** Brings the timers of the given leases in line with the view. */
  void update(Iterable<Long> ids, StoreView view, long now) {
    for (long id : ids) {
      Optional<Lease> lease = view.lease(id);
      if (lease.isPresent()) {
        time(lease.get(), now);
      } else {
        forget(id);
      }
    }
  }

  void updateAll(StoreView view, long now) {
    update(List.copyOf(timers.keySet()), view, now);
    view.leases().forEach(lease -> time(lease, now));
  }

  OptionalLong deadline(long id) {
    Timer timer = timers.get(id);
    return timer == null ? OptionalLong.empty() : OptionalLong.of(timer.deadline());
  }

  OptionalLong millisLeft(long id, long now) {
    Timer timer = timers.get(id);
    return timer == null
        ? OptionalLong.empty()
        : OptionalLong.of(Math.max(0, timer.deadline() - now));
  }

  /**
   * Takes up to so many leases that need an entry, and looks at them again later in case it is
   * lost.
   */
  Due due(long now, int limit, long retryMillis) {
    var due = new Due(new ArrayList<>(), new ArrayList<>());
    for (int taken = 0;
        taken < limit && !agenda.isEmpty() && agenda.first().visitAt() <= now;
        taken++) {
      Timer timer = agenda.first();
      long left = timer.deadline() - now;
      var reading = Lease.newBuilder().setId(timer.id()).setRenewal(timer.renewal());
      if (left <= 0) {
        due.expired().add(reading.build());
        set(new Timer(timer.id(), timer.renewal(), timer.deadline(), now + retryMillis));
      } else {
        due.checkpoints().add(reading.setRemainingMillis(left).build());
        schedule(timer.id(), timer.renewal(), timer.deadline(), now);
      }
    }
    return due;
  }

  private void time(Lease lease, long now) {
    Timer timer = timers.get(lease.getId());
    long deadline = now + lease.getRemainingMillis();
    // A checkpoint tells a member that restarted what it missed, and gives nobody more time.
    if (timer != null && timer.renewal() == lease.getRenewal())
      deadline = Math.min(deadline, timer.deadline());
    schedule(lease.getId(), lease.getRenewal(), deadline, now);
  }

  private void schedule(long id, long renewal, long deadline, long now) {
    set(new Timer(id, renewal, deadline, Math.min(deadline, now + checkpointMillis)));
  }

  private void set(Timer timer) {
    forget(timer.id());
    timers.put(timer.id(), timer);
    agenda.add(timer);
  }

  private void forget(long id) {
    Timer timer = timers.remove(id);
    if (timer != null) agenda.remove(timer);
  }
}
