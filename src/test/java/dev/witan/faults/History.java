package dev.witan.faults;

import java.util.List;
import java.util.Locale;

/**
 * All that the clients of a run saw. Times are microseconds since it began.
 *
 * @param watches the first watches every key, and is the {@link Witness}
 * @param lastRevision of a write that was made after every other call had ended
 */
record History(
    List<Op> ops,
    List<Watch> watches,
    List<Lease> leases,
    List<Hold> holds,
    List<Ending> endings,
    long lastRevision) {
  /** That of an empty store. */
  static final long FIRST_REVISION = 1;

  static final long NEVER = Long.MAX_VALUE;

  /** The contenders' keys begin so. */
  static final String LOCK = "lock/";

  /** Holders of the lock write their token here, followed by a space and anything. */
  static final String FENCE = "fence";

  /** One watcher's events, through all its resumptions. */
  record Watch(String name, String prefix, List<Delivery> deliveries) {}

  record Delivery(Version event, String member, long time) {}

  /**
   * @param promisedUntil its TTL after the last acknowledged grant or renewal was sent
   * @param released when its holder first did something that may end it or delete its keys
   * @param foundGone when a member answered that it had ended
   */
  record Lease(long id, long promisedUntil, long released, long foundGone) {}

  /** A win of the lock, as of a revision. The token is the revision that created the key. */
  record Hold(String member, String key, long revision, long token) {}

  /** A member at rest. The keys are as of the last revision. */
  record Ending(String member, int hash, int historyHash, List<Version> keys) {}

  static String time(long micros) {
    return String.format(Locale.ROOT, "%.4fs", micros / 1e6);
  }
}
