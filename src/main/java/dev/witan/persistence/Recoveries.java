package dev.witan.persistence;

import com.google.common.cache.CacheBuilder;
import dev.witan.wire.v1.FindSavedRequest;
import java.util.Map;
import java.util.Optional;

/** What the latest recovery of each id has read, which its next step is checked against. */
final class Recoveries {
  private static final int REMEMBERED = 20_000;

  private final Map<String, FindSavedRequest> searches = bounded();
  private final Map<String, Long> highest = bounded();

  void searched(FindSavedRequest snapshots) {
    searches.put(snapshots.getPersistenceId(), snapshots);
  }

  /** How the recovery looked for its snapshot. */
  Optional<FindSavedRequest> takeSearch(String id) {
    return Optional.ofNullable(searches.remove(id));
  }

  void reached(String id, long sequenceNumber) {
    highest.put(id, sequenceNumber);
  }

  /** Whether the first write since the recovery skips a number, which another may have used. */
  boolean skips(String id, long sequenceNumber) {
    Long recovered = highest.remove(id);
    return recovered != null && sequenceNumber > recovered + 1;
  }

  private static <V> Map<String, V> bounded() {
    return CacheBuilder.newBuilder().maximumSize(REMEMBERED).<String, V>build().asMap();
  }
}
