package dev.witan.member.replica;

import dev.witan.support.Timeline;
import dev.witan.wire.peer.Envelope;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Loses, delays, repeats and reorders messages, and cuts links one way or both. */
public final class SimulatedNetwork {
  private record Way(SimulatedMember from, SimulatedMember to) {}

  double loss;
  double duplication;

  /** The share of messages that take up to several election timeouts. */
  double stragglers;

  public int maxDelay = 3;
  public Predicate<Envelope> dropped = envelope -> false;

  private final Timeline time;
  private final Set<Way> cut = new HashSet<>();
  private final Map<SimulatedMember, Integer> extraDelay = new HashMap<>();

  SimulatedNetwork(Timeline time) {
    this.time = time;
  }

  void cut(SimulatedMember from, SimulatedMember to) {
    cut.add(new Way(from, to));
  }

  void slow(SimulatedMember member, int delay) {
    extraDelay.put(member, delay);
  }

  public void heal() {
    cut.clear();
    extraDelay.clear();
    dropped = envelope -> false;
  }

  void calm() {
    heal();
    loss = 0;
    duplication = 0;
    stragglers = 0;
    maxDelay = 3;
  }

  void carry(SimulatedMember from, SimulatedMember to, Envelope envelope, Runnable arrival) {
    if (cut.contains(new Way(from, to)) || dropped.test(envelope) || time.chance(loss)) return;
    int extra = extraDelay.getOrDefault(from, 0) + extraDelay.getOrDefault(to, 0);
    do {
      int bound = time.chance(stragglers) ? 3 * SimulatedCluster.ELECTION : maxDelay;
      time.after(1L + extra + time.random.nextInt(bound), arrival);
      // The transport delivers at most once, and only the truth of "not_leader" rests on that.
    } while (!envelope.hasCall() && time.chance(duplication));
  }
}
