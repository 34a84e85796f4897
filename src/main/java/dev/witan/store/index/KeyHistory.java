package dev.witan.store.index;

import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The versions of one key, oldest first. It never changes. */
public sealed interface KeyHistory extends Subtree
    permits Version, KeyHistory.Two, KeyHistory.Many {
  int length();

  Version get(int index);

  Version latest();

  /** Only for the newest history of a key, since it may write to a shared array. */
  KeyHistory append(Version next);

  /** What a deletion makes of most keys, so its size decides how many keys a heap holds. */
  record Two(Version first, Version latest) implements KeyHistory {
    @Override
    public int length() {
      return 2;
    }

    @Override
    public Version get(int index) {
      return index == 0 ? first : latest;
    }

    @Override
    public KeyHistory append(Version next) {
      return new Many(new Version[] {first, latest, next, null}, 3);
    }
  }

  /**
   * Successive histories share an array, and each reads only its own length of it, so an append
   * seldom copies and disturbs no reader.
   */
  final class Many implements KeyHistory {
    private final Version[] versions;
    private final int length;

    /** Nearly every read wants this one, and is spared a look into the array. */
    private final Version latest;

    private Many(Version[] versions, int length) {
      this.versions = versions;
      this.length = length;
      latest = versions[length - 1];
    }

    @Override
    public int length() {
      return length;
    }

    @Override
    public Version get(int index) {
      return versions[index];
    }

    @Override
    public Version latest() {
      return latest;
    }

    @Override
    public KeyHistory append(Version next) {
      // By little, since an old view keeps alive whatever later fills the room.
      Version[] room =
          length < versions.length ? versions : Arrays.copyOf(versions, length + length / 4 + 1);
      room[length] = next;
      return new Many(room, length + 1);
    }
  }

  /** The key at a revision, or null if it did not exist then. */
  default @Nullable Version at(long revision) {
    Version found = latest();
    if (found.modRevision > revision) {
      int known = countUpTo(revision);
      if (known == 0) return null;
      found = get(known - 1);
    }
    return found.isTombstone() ? null : found;
  }

  /** How many of the oldest versions no read or watch from this revision on can see. */
  default int obsoleteAt(long compactRevision) {
    Version visible = at(compactRevision);
    int older = countUpTo(compactRevision - 1);
    return visible != null && visible.modRevision < compactRevision ? older - 1 : older;
  }

  /** Null if no version remains. */
  default @Nullable KeyHistory withoutOldest(int count) {
    int left = length() - count;
    if (left == 0) return null;
    if (left == 1) return latest();
    if (left == 2) return new Two(get(count), latest());
    Version[] kept = new Version[left];
    Arrays.setAll(kept, index -> get(count + index));
    return new Many(kept, left);
  }

  default int countUpTo(long revision) {
    if (latest().modRevision <= revision) return length();
    int low = 0;
    int high = length() - 1;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (get(middle).modRevision <= revision) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  @Override
  default byte[] firstKey() {
    return latest().key;
  }

  @Override
  default long liveKeys() {
    return latest().isTombstone() ? 0 : 1;
  }

  @Override
  default long populatedAt() {
    return latest().isTombstone() ? latest().modRevision : latest().createRevision();
  }

  @Override
  default long count(KeyRange range, long revision) {
    return at(revision) == null ? 0 : 1;
  }

  @Override
  default boolean scan(
      KeyRange range, long revision, boolean descending, Predicate<Version> visitor) {
    Version version = at(revision);
    return version == null || visitor.test(version);
  }
}
