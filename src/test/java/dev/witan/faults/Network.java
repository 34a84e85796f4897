package dev.witan.faults;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Which ways between members are cut. Each member's {@link Relay} asks it of every frame. */
final class Network {
  /** From one member's id to another's. */
  record Way(long from, long to) {
    Way back() {
      return new Way(to, from);
    }
  }

  private final Set<Way> cut = ConcurrentHashMap.newKeySet();
  private final AtomicLong lostFrames = new AtomicLong();

  void cut(Way way) {
    cut.add(way);
  }

  void heal() {
    cut.clear();
  }

  boolean isCut(Way way) {
    return cut.contains(way);
  }

  void countLoss() {
    lostFrames.incrementAndGet();
  }

  long lostFrames() {
    return lostFrames.get();
  }
}
