package dev.witan.store.kv;

import dev.witan.store.auth.Access;
import dev.witan.store.entity.MachineWriter;
import dev.witan.store.index.ChangeLog;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.index.KeyCursor;
import dev.witan.store.index.KeyHistory;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.KeyTotals;
import dev.witan.store.index.TreeNode;
import dev.witan.store.index.Version;
import dev.witan.store.lease.LeaseTable;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.ResponseHeader;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The writer's side of the store: it records versions and frees those that compaction hides. */
public final class Keyspace {
  private static final int CHANGES_PER_SWEEP = 1024;

  private static final int DELETES_PER_COLLECTION = 8192;

  /** A larger buffer would make each flush a longer pause. */
  private static final long MAX_ROW_BUFFER_BYTES = 16 << 20;

  public final Values values;
  private long epoch;
  private TreeNode keys = TreeNode.empty(epoch);
  private ChangeLog changes = ChangeLog.empty();
  private long revision;
  private long compactRevision;
  private long bytes;
  private long liveBytes;
  private long heap;
  private long liveHeap;
  private long keyCount;
  private long versionCount;
  private long edits;
  private long freedHeap;
  private long editsAtCollection;

  public LeaseTable leases = LeaseTable.NONE;
  public List<AlarmMember> alarms = List.of();
  public Access access = Access.NONE;
  public final MachineWriter machines;

  /** How many of the oldest changes have had their keys trimmed to the compact revision. */
  private int swept;

  private int writtenSincePaced;
  private long freedVersions;

  public Keyspace(Values values, long revision, long compactRevision) {
    this.values = values;
    this.revision = revision;
    this.compactRevision = compactRevision;
    machines =
        new MachineWriter(
            values.engine.rows(), Math.min(values.cacheBytes / 2, MAX_ROW_BUFFER_BYTES));
  }

  public long revision() {
    return revision;
  }

  public ResponseHeader header() {
    return ResponseHeader.newBuilder().setRevision(revision).build();
  }

  /** Valid only until the next write. */
  public StoreView peek() {
    var totals =
        new KeyTotals(
            bytes,
            liveBytes,
            heap,
            liveHeap,
            keyCount,
            versionCount,
            edits,
            freedHeap,
            values.lastId(),
            machines.states().rows().heap(),
            machines.states().rows().turnover());
    return new StoreView(
        keys,
        changes,
        revision,
        compactRevision,
        totals,
        leases,
        alarms,
        access,
        machines.states(),
        values);
  }

  /** The live keys of a range, which may be deleted as they come. */
  Iterator<Version> liveKeys(KeyRange range) {
    return new KeyCursor(() -> keys, range, Long.MAX_VALUE, false);
  }

  public StoreView freeze() {
    epoch++;
    return peek();
  }

  public @Nullable KeyHistory history(byte[] key) {
    return keys.get(key);
  }

  /** Adds a version to its key's present history, which is null for an unknown key. */
  public void write(@Nullable KeyHistory history, Version version) {
    index(history, version);
    changes = changes.append(version);
    writtenSincePaced++;
    revision = Math.max(revision, version.modRevision);
  }

  /** Like {@link #write}, for a version from before the compact revision. */
  public void index(@Nullable KeyHistory history, Version version) {
    replace(version.key, history, history == null ? version : history.append(version));
    bytes += version.bytes();
    heap += IndexWeights.of(version);
    if (!version.isTombstone()) countLive(version, 1);
    Version replaced = history == null ? null : history.at(version.modRevision);
    if (replaced != null) countLive(replaced, -1);
    long oldLease = replaced == null ? 0 : replaced.lease();
    if (oldLease != version.lease()) leases = leases.move(version.key, oldLease, version.lease());
  }

  /** Passes over revisions without a write, and returns the one reached. */
  public long skip(long revisions) {
    revision += revisions;
    return revision;
  }

  public void compact(long upTo) {
    compactRevision = upTo;
    // Deletions at exactly the previous compact revision were kept, and can now go.
    swept = 0;
  }

  /** Only a change makes a version obsolete, so the log names every key worth a visit. */
  public boolean sweep() {
    if (!hasUnswept()) return false;
    var freed = new ArrayList<Version>();
    for (int i = 0; i < CHANGES_PER_SWEEP && hasUnswept(); i++)
      trim(changes.get(swept++).key, freed);
    freedVersions += freed.size();
    values.views.retire(compactRevision, freed);
    int dropped = Math.min(swept, changes.indexOf(compactRevision));
    changes = changes.withoutOldest(dropped);
    swept -= dropped;
    return hasUnswept();
  }

  public void keepPace() {
    int writesPerSweep = CHANGES_PER_SWEEP / 2;
    for (; writtenSincePaced >= writesPerSweep; writtenSincePaced -= writesPerSweep) sweep();
  }

  /** Deletes more than the writes since the last call can have freed. Tells whether more is due. */
  public boolean collect() {
    long budget = DELETES_PER_COLLECTION + 2 * (edits - editsAtCollection);
    editsAtCollection = edits;
    machines.collect();
    return values.views.collect(budget);
  }

  public long takeFreedVersions() {
    long taken = freedVersions;
    freedVersions = 0;
    return taken;
  }

  private boolean hasUnswept() {
    return swept < changes.size() && changes.get(swept).modRevision <= compactRevision;
  }

  private void trim(byte[] key, List<Version> freed) {
    KeyHistory history = keys.get(key);
    if (history == null) return;
    int obsolete = history.obsoleteAt(compactRevision);
    if (obsolete == 0) return;
    long before = heap;
    for (int i = 0; i < obsolete; i++) {
      Version version = history.get(i);
      freed.add(version);
      bytes -= version.bytes();
      heap -= IndexWeights.of(version);
    }
    replace(key, history, history.withoutOldest(obsolete));
    freedHeap += before - heap;
  }

  private void replace(byte[] key, @Nullable KeyHistory before, @Nullable KeyHistory after) {
    keys = keys.with(key, after, epoch);
    edits++;
    if (before != null) countKey(before, -1);
    if (after != null) countKey(after, 1);
  }

  private void countKey(KeyHistory history, int sign) {
    keyCount += sign;
    versionCount += (long) sign * history.length();
    heap +=
        sign
            * (IndexWeights.ofKey(history.firstKey().length)
                + IndexWeights.ofHistory(history.length()));
  }

  private void countLive(Version version, int sign) {
    liveBytes += sign * version.bytes();
    liveHeap += sign * IndexWeights.ofLiveKey(version.key.length);
  }
}
