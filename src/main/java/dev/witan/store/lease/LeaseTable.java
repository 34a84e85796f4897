package dev.witan.store.lease;

import com.google.common.collect.Lists;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.store.Lease;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The leases and the keys attached to each. Immutable. */
public record LeaseTable(
    SortedTree<Long, Held> byId, int count, long attachments, long lastRenewal) {
  record Held(Lease lease, SortedTree<byte[], byte[]> keys) {}

  public static final LeaseTable NONE = new LeaseTable(SortedTree.empty(Long::compare), 0, 0, 0);

  private static final SortedTree<byte[], byte[]> NO_KEYS =
      SortedTree.empty(Arrays::compareUnsigned);

  /** Roughly the heap that a lease takes, here and in its member's clock. */
  private static final int LEASE_BYTES = 320;

  private static final int ATTACHMENT_BYTES = 32;

  public long bytes() {
    return (long) count * LEASE_BYTES + attachments * ATTACHMENT_BYTES;
  }

  public @Nullable Lease get(long id) {
    Held held = byId.get(id);
    return held == null ? null : held.lease();
  }

  public List<Lease> all() {
    return Lists.transform(byId.values(), Held::lease);
  }

  public List<byte[]> keysOf(long id) {
    Held held = byId.get(id);
    return held == null ? List.of() : held.keys().values();
  }

  public LeaseTable renewedThrough(long renewal) {
    return new LeaseTable(byId, count, attachments, renewal);
  }

  /** Adds the lease, or replaces the one with its id and keeps the keys. */
  public LeaseTable with(Lease lease) {
    Held held = byId.get(lease.getId());
    return new LeaseTable(
        byId.with(lease.getId(), new Held(lease, held == null ? NO_KEYS : held.keys())),
        held == null ? count + 1 : count,
        attachments,
        Math.max(lastRenewal, lease.getRenewal()));
  }

  /** The lease must exist, and have no keys left. */
  public LeaseTable without(long id) {
    return new LeaseTable(byId.without(id), count - 1, attachments, lastRenewal);
  }

  /** Either lease may be 0. Either may also be gone, while a snapshot's history is replayed. */
  public LeaseTable move(byte[] key, long from, long to) {
    Held left = byId.get(from);
    Held joined = byId.get(to);
    SortedTree<Long, Held> next = byId;
    if (left != null) next = next.with(from, new Held(left.lease(), left.keys().without(key)));
    if (joined != null)
      next = next.with(to, new Held(joined.lease(), joined.keys().with(key, key)));
    return new LeaseTable(
        next, count, attachments - (left == null ? 0 : 1) + (joined == null ? 0 : 1), lastRenewal);
  }
}
