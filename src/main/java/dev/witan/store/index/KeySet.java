package dev.witan.store.index;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import com.google.protobuf.ByteString;

/** A union of key ranges. Keys are held as Latin-1 text, which sorts as unsigned bytes do. */
public final class KeySet {
  private final RangeSet<String> ranges = TreeRangeSet.create();

  public static String text(ByteString key) {
    return key.toString(ISO_8859_1);
  }

  public void add(ByteString key, ByteString rangeEnd) {
    String from = text(key);
    String to = rangeEnd.isEmpty() ? from + '\0' : text(rangeEnd);
    if (rangeEnd.equals(KeyRange.OPEN_END)) ranges.add(Range.atLeast(from));
    else if (from.compareTo(to) < 0) ranges.add(Range.closedOpen(from, to));
  }

  public void addAll(KeySet other) {
    ranges.addAll(other.ranges);
  }

  public boolean contains(String key) {
    return ranges.contains(key);
  }

  /** Whether the whole range lies within the set. An inverted one stands for its first key. */
  public boolean covers(ByteString key, ByteString rangeEnd) {
    String from = text(key);
    if (rangeEnd.equals(KeyRange.OPEN_END)) return ranges.encloses(Range.atLeast(from));
    String to = text(rangeEnd);
    return from.compareTo(to) < 0 ? ranges.encloses(Range.closedOpen(from, to)) : contains(from);
  }
}
