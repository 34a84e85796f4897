package dev.witan.faults;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.witan.faults.History.Hold;
import dev.witan.faults.History.Lease;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Where the threads of a run note what they see, by one clock. */
final class Recorder {
  /** What succeeded, and how often it must in a run. */
  enum Work {
    READ(1000),
    PUT(300),
    TXN_WON(100),
    TXN_LOST(20),
    RENEWAL(20),
    EXPIRY(5),
    LOCK(20),
    FENCED_WRITE(20),
    WATCH_RESUMED(10),
    COMPACTION(2);

    final int least;

    Work(int least) {
      this.least = least;
    }
  }

  final Queue<Op> ops = new ConcurrentLinkedQueue<>();
  final Queue<Lease> leases = new ConcurrentLinkedQueue<>();
  final Queue<Hold> holds = new ConcurrentLinkedQueue<>();
  final Multiset<Work> work = ConcurrentHashMultiset.create();

  private final Queue<String> timeline = new ConcurrentLinkedQueue<>();
  private final long start = System.nanoTime();

  long now() {
    return (System.nanoTime() - start) / 1000;
  }

  void note(String what) {
    timeline.add(History.time(now()) + " " + what);
  }

  String timeline() {
    return String.join("\n", timeline);
  }
}
