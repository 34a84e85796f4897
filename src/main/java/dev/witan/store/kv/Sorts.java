package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import com.google.common.collect.Ordering;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.store.index.Version;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** Puts a range's keys in another order than that of the keys, which then only breaks ties. */
final class Sorts {
  private static final int ALL_PREFIX_BYTES = 8 << 20;
  private static final Comparator<Version> BY_KEY =
      Comparator.comparing(version -> version.key, Arrays::compareUnsigned);

  /** The start of a version's value. */
  private record Prefix(Version version, ByteString bytes) {
    boolean isWhole() {
      return bytes.size() == version.size();
    }
  }

  private Sorts() {}

  /** The first so many. There must not be far fewer, since room for twice as many is taken. */
  static List<Version> first(Iterable<Version> found, int count, RangeRequest request, Pin pin) {
    pin.charged.addAndGet(2L * Integer.BYTES * count);
    boolean descending = request.getSortOrder() == SortOrder.DESCEND;
    if (request.getSortTarget() == SortTarget.VALUE) {
      synchronized (pin.values.sortLock) {
        return byValue(found, count, descending, pin);
      }
    }
    ToLongFunction<Version> target =
        switch (request.getSortTarget()) {
          case VERSION -> Version::number;
          case CREATE -> Version::createRevision;
          default -> version -> version.modRevision;
        };
    Comparator<Version> order = Comparator.comparingLong(target);
    return Ordering.from((descending ? order.reversed() : order).thenComparing(BY_KEY))
        .leastOf(found, count);
  }

  /** The values may not fit the heap, so each is read once for its start, and again for a tie. */
  private static List<Version> byValue(
      Iterable<Version> found, int count, boolean descending, Pin pin) {
    if (TxnCost.bytesToRead(found) > TxnCost.MAX_READ_BYTES)
      throw new RpcException(StoreErrors.READS_TOO_MUCH);
    int width = ALL_PREFIX_BYTES / Math.max(1, Iterables.size(found));
    var prefixes = new ArrayList<Prefix>();
    for (Version version : found)
      prefixes.add(
          new Prefix(
              version, copyOf(pin.valueOf(version).substring(0, Math.min(width, version.size())))));
    Comparator<Prefix> order =
        Comparator.comparing(Prefix::bytes, ByteString.unsignedLexicographicalComparator())
            .thenComparing(
                (one, other) ->
                    one.isWhole() || other.isWhole()
                        ? Integer.compare(one.version().size(), other.version().size())
                        : ByteString.unsignedLexicographicalComparator()
                            .compare(pin.valueOf(one.version()), pin.valueOf(other.version())));
    prefixes.sort(descending ? order.reversed() : order);
    return prefixes.stream().limit(count).map(Prefix::version).toList();
  }

  /** A substring would keep the whole value alive. */
  private static ByteString copyOf(ByteString part) {
    return UnsafeByteOperations.unsafeWrap(part.toByteArray());
  }
}
