package dev.witan.recipes;

import static com.google.common.base.Preconditions.checkArgument;

import java.time.Duration;
import org.apache.pekko.util.ByteString;

/**
 * Which lock to take, and with whom it may be shared. All kinds queue under {@code <name>/}, first
 * come first served, and none is reentrant. Holders of different kinds never share.
 */
public final class LockSpec {
  /** How long a lock, a leadership or a registration stays with a process that has gone silent. */
  public static final Duration DEFAULT_TTL = Duration.ofSeconds(10);

  final String name;

  /** Holders share only with those that have this value in their keys. */
  final ByteString value;

  final int holders;
  final Duration ttl;

  private LockSpec(String name, String value, int holders, Duration ttl) {
    checkArgument(!name.isEmpty(), "A lock or an election needs a name");
    checkArgument(
        ttl.compareTo(Duration.ZERO) > 0, "The time to live is %s. Give more than none", ttl);
    this.name = name;
    this.value = ByteString.fromString(value);
    this.holders = holders;
    this.ttl = ttl;
  }

  /** One holder at a time. It is the lock of {@code Locks.Acquire} and {@code etcdctl lock}. */
  public static LockSpec exclusive(String name) {
    return new LockSpec(name, "", 1, DEFAULT_TTL);
  }

  /** Shared with other readers. A reader that comes after a waiting writer waits too. */
  public static LockSpec read(String name) {
    return new LockSpec(name, "shared with readers", Integer.MAX_VALUE, DEFAULT_TTL);
  }

  /** The same as {@link #exclusive}. */
  public static LockSpec write(String name) {
    return exclusive(name);
  }

  /** One of so many permits. */
  public static LockSpec semaphore(String name, int permits) {
    checkArgument(permits > 0, "A semaphore needs 1 permit or more, and not %s", permits);
    return new LockSpec(name, "shared by " + permits, permits, DEFAULT_TTL);
  }

  /** The leadership of an election, in which others see {@code value} as the leader's. */
  public static LockSpec election(String name, String value) {
    return new LockSpec(name, value, 1, DEFAULT_TTL);
  }

  /** In place of {@link #DEFAULT_TTL}. */
  public LockSpec withTtl(Duration limit) {
    return new LockSpec(name, value.utf8String(), holders, limit);
  }

  @Override
  public String toString() {
    return name;
  }
}
