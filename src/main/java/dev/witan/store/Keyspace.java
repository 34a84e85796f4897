package dev.witan.store;

import dev.witan.wire.etcd.AlarmMember;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The writer's side of the store: it records versions and frees those that compaction hides. */
final class Keyspace {
  private static final int CHANGES_PER_SWEEP = 1024;

  private long epoch;
  private Node keys = Node.empty(epoch);
  private ChangeLog changes = ChangeLog.empty();
  private long revision;
  private long compactRevision;
  private long bytes;
  private long liveBytes;

  Leases leases = Leases.NONE;
  List<AlarmMember> alarms = List.of();
  Access access = Access.NONE;
  MachineStates machines = MachineStates.NONE;

  /** How many of the oldest changes have had their keys trimmed to the compact revision. */
  private int swept;

  private int writtenSincePaced;
  private long freedVersions;

  Keyspace(long revision, long compactRevision) {
    this.revision = revision;
    this.compactRevision = compactRevision;
  }

  long revision() {
    return revision;
  }

  /** Valid only until the next write. */
  State peek() {
    return new State(
        keys,
        changes,
        revision,
        compactRevision,
        bytes,
        liveBytes,
        leases,
        alarms,
        access,
        machines);
  }

  State freeze() {
    epoch++;
    return peek();
  }

  @Nullable KeyHistory history(byte[] key) {
    return keys.get(key);
  }

  /** Adds a version to its key's present history, which is null for an unknown key. */
  void write(@Nullable KeyHistory history, Version version) {
    index(history, version);
    changes = changes.append(version);
    writtenSincePaced++;
    revision = Math.max(revision, version.modRevision);
  }

  /** Like {@link #write}, for a version from before the compact revision. */
  void index(@Nullable KeyHistory history, Version version) {
    KeyHistory longer = history == null ? KeyHistory.of(version) : history.append(version);
    keys = keys.with(version.key, longer, epoch);
    bytes += version.bytes();
    Version replaced = history == null ? null : history.at(version.modRevision);
    liveBytes +=
        (version.isTombstone() ? 0 : version.bytes()) - (replaced == null ? 0 : replaced.bytes());
    long oldLease = replaced == null ? 0 : replaced.lease;
    if (oldLease != version.lease) leases = leases.move(version.key, oldLease, version.lease);
  }

  /** Passes over revisions without a write, and returns the one reached. */
  long skip(long revisions) {
    revision += revisions;
    return revision;
  }

  void compact(long upTo) {
    compactRevision = upTo;
    // Deletions at exactly the previous compact revision were kept, and can now go.
    swept = 0;
  }

  /** Only a change makes a version obsolete, so the log names every key worth a visit. */
  boolean sweep() {
    if (!hasUnswept()) return false;
    for (int i = 0; i < CHANGES_PER_SWEEP && hasUnswept(); i++) trim(changes.get(swept++).key);
    int dropped = Math.min(swept, changes.indexOf(compactRevision));
    changes = changes.withoutOldest(dropped);
    swept -= dropped;
    return hasUnswept();
  }

  void keepPace() {
    int writesPerSweep = CHANGES_PER_SWEEP / 2;
    for (; writtenSincePaced >= writesPerSweep; writtenSincePaced -= writesPerSweep) sweep();
  }

  long takeFreedVersions() {
    long taken = freedVersions;
    freedVersions = 0;
    return taken;
  }

  private boolean hasUnswept() {
    return swept < changes.size() && changes.get(swept).modRevision <= compactRevision;
  }

  private void trim(byte[] key) {
    KeyHistory history = keys.get(key);
    if (history == null) return;
    int obsolete = history.obsoleteAt(compactRevision);
    if (obsolete == 0) return;
    freedVersions += obsolete;
    bytes -= history.bytesOfOldest(obsolete);
    keys = keys.with(key, history.withoutOldest(obsolete), epoch);
  }
}
