package dev.witan.store.kv;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterables;
import com.google.common.collect.Ordering;
import dev.witan.store.index.Version;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A store's retained versions from the oldest on, where the index has the older ones by key. */
final class RevisionOrder extends AbstractIterator<List<Version>> {
  private static final Ordering<Version> ORDER =
      Ordering.from(
          Comparator.<Version>comparingLong(version -> version.modRevision)
              .thenComparing(version -> version.key, Arrays::compareUnsigned));

  /** Sorting them all at once would take heap that no share counts. */
  private static final int PASSES = 8;

  private static final int SMALLEST_SLICE = 1 << 16;

  private final Iterable<Version> unsorted;
  private final int sliceSize;
  private @Nullable Version last;
  private boolean more = true;

  RevisionOrder(Iterable<Version> unsorted, int sliceSize) {
    this.unsorted = unsorted;
    this.sliceSize = sliceSize;
  }

  static Iterable<Version> of(StoreView state) {
    Iterable<Version> base = StoreCodec.base(state);
    int sliceSize = Math.max(SMALLEST_SLICE, Iterables.size(base) / PASSES + 1);
    Iterable<List<Version>> slices = () -> new RevisionOrder(base, sliceSize);
    return Iterables.concat(
        Iterables.concat(slices),
        state.changes().between(state.compactRevision(), state.revision()));
  }

  @Override
  protected @Nullable List<Version> computeNext() {
    if (!more) return endOfData();
    Version after = last;
    List<Version> slice =
        ORDER.leastOf(
            Iterables.filter(
                    unsorted, version -> after == null || ORDER.compare(version, after) > 0)
                .iterator(),
            sliceSize);
    more = slice.size() == sliceSize;
    if (more) last = Iterables.getLast(slice);
    return slice;
  }
}
