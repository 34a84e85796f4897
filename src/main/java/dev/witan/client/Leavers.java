package dev.witan.client;

import com.google.common.cache.CacheBuilder;
import java.util.concurrent.ConcurrentMap;

/**
 * The member that each of an embedded member's latest leaves was first meant for. Under discovery a
 * removed member rejoins with a new id, which a retry must not remove in its turn.
 */
final class Leavers {
  private static final int REMEMBERED = 256;

  private final ConcurrentMap<String, Long> byRequestId =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumSize(REMEMBERED)
          .<String, Long>build()
          .asMap();

  long of(String requestId, long presentId) {
    return byRequestId.computeIfAbsent(requestId, first -> presentId);
  }
}
