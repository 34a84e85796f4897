package dev.witan.store.persistence;

import com.google.common.base.Utf8;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistRequest;
import java.util.Optional;

/** What members and plugins must judge alike: limits, and where a persistence id belongs. */
public final class PersistenceRules {
  /** The longest persistence id, tag or writer. */
  public static final int NAME_BYTES = 1024;

  /** The most that the changes of one request may {@linkplain #weightOf weigh}. */
  public static final int REQUEST_WEIGHT = 8 << 20;

  /** As in Pekko, where it cannot be configured. */
  public static final int SLICES = 1024;

  /** What handling a row costs besides its bytes. */
  static final int ROW_WEIGHT = 128;

  private PersistenceRules() {}

  public static int sliceOf(String persistenceId) {
    return Math.abs(persistenceId.hashCode() % SLICES);
  }

  public static String entityTypeOf(String persistenceId) {
    return persistenceId.substring(0, Math.max(0, persistenceId.indexOf('|')));
  }

  /** A bound on the bytes of the rows that it writes, which a small request can make many of. */
  public static long weightOf(PersistChange change) {
    long row = ROW_WEIGHT + 2L * change.getPersistenceIdBytes().size();
    long weight = change.getSerializedSize() + row;
    int writer = change.getAppend().getWriterBytes().size();
    for (EventContent event : change.getAppend().getEventsList()) {
      weight += writer + row * (2 + event.getTagsCount());
      for (String tag : event.getTagsList()) weight += tag.length();
    }
    return weight;
  }

  public static long weightOf(PersistRequest request) {
    long weight = 0;
    for (PersistChange change : request.getChangesList()) weight += weightOf(change);
    return weight;
  }

  public static boolean takesSpace(PersistChange change) {
    return change.hasAppend()
        || change.hasPart()
        || change.hasSaveSnapshot()
        || change.hasSaveState();
  }

  /** Why no store would take the change, if none would. */
  public static Optional<String> faultOf(PersistChange change) {
    if (change.getUnknownFields().getSerializedSize() > 0)
      return Optional.of(
          "the change has a field that this release does not know: upgrade the members");
    if (change.getSaveSnapshot().getNumber() < 0)
      return Optional.of("the snapshot's sequence number is negative");
    Optional<String> fault =
        faultOfName("persistence id", change.getPersistenceId())
            .or(() -> faultOfName("writer", change.getAppend().getWriter()));
    for (EventContent event : change.getAppend().getEventsList()) {
      for (String tag : event.getTagsList()) fault = fault.or(() -> faultOfName("tag", tag));
    }
    return fault;
  }

  public static Optional<String> faultOfName(String what, String name) {
    try {
      int bytes = Utf8.encodedLength(name);
      return bytes <= NAME_BYTES
          ? Optional.empty()
          : Optional.of(
              "the %s has %d bytes: use one of at most %d".formatted(what, bytes, NAME_BYTES));
    } catch (IllegalArgumentException loneSurrogate) {
      // It would be sent as a question mark, and so be taken for another name.
      return Optional.of("the %s is not valid Unicode: encode it first".formatted(what));
    }
  }
}
