package dev.witan.store;

import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The versions of one key, oldest first. Successive histories share an array, and each reads only
 * its own length of it, so an append copies nothing and disturbs no reader.
 */
final class KeyHistory implements Subtree {
  private final Version[] versions;
  private final int length;

  /** Nearly every read wants this one, and is spared a look into the array. */
  private final Version latest;

  private KeyHistory(Version[] versions, int length) {
    this.versions = versions;
    this.length = length;
    latest = versions[length - 1];
  }

  static KeyHistory of(Version first) {
    return new KeyHistory(new Version[] {first}, 1);
  }

  /** Only for the newest history of a key, since it writes to the shared array. */
  KeyHistory append(Version next) {
    Version[] room = length < versions.length ? versions : Arrays.copyOf(versions, 2 * length);
    room[length] = next;
    return new KeyHistory(room, length + 1);
  }

  Version latest() {
    return latest;
  }

  /** The key at a revision, or null if it did not exist then. */
  @Nullable Version at(long revision) {
    if (latest.modRevision <= revision) return latest.isTombstone() ? null : latest;
    int known = countUpTo(revision);
    return known == 0 || versions[known - 1].isTombstone() ? null : versions[known - 1];
  }

  /** How many of the oldest versions no read or watch from this revision on can see. */
  int obsoleteAt(long compactRevision) {
    Version visible = at(compactRevision);
    int older = countUpTo(compactRevision - 1);
    return visible != null && visible.modRevision < compactRevision ? older - 1 : older;
  }

  long bytesOfOldest(int count) {
    return Arrays.stream(versions, 0, count).mapToLong(Version::bytes).sum();
  }

  /** Null if no version remains. */
  @Nullable KeyHistory withoutOldest(int count) {
    if (count == length) return null;
    return new KeyHistory(Arrays.copyOfRange(versions, count, length), length - count);
  }

  private int countUpTo(long revision) {
    if (latest.modRevision <= revision) return length;
    int low = 0;
    int high = length - 1;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (versions[middle].modRevision <= revision) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  @Override
  public byte[] firstKey() {
    return latest.key;
  }

  @Override
  public long liveKeys() {
    return latest.isTombstone() ? 0 : 1;
  }

  @Override
  public long populatedAt() {

    return latest.isTombstone() ? latest.modRevision : latest.createRevision;
  }

  @Override
  public long count(KeyRange range, long revision) {
    return at(revision) == null ? 0 : 1;
  }

  @Override
  public boolean scan(
      KeyRange range, long revision, boolean descending, Predicate<Version> visitor) {
    Version version = at(revision);
    return version == null || visitor.test(version);
  }
}
