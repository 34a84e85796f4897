package dev.witan.bootstrap.rules;

import java.net.URI;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A simulated pod: its volume, its view of the others, and the process that is up, if any. */
final class Pod {
  enum Link {
    SOUND,
    /** Loses some messages, and holds up the rest for seconds. */
    POOR,
    CUT
  }

  final String name;
  final URI url;

  /** The ways from this pod that are not sound. */
  final Map<Pod, Link> links = new HashMap<>();

  /** Its discovery leaves these out, and lists those even while they are down. */
  final Set<Pod> omitted = new HashSet<>();

  final Set<Pod> lingering = new HashSet<>();
  String token = "ours";
  boolean toldToForce;
  Volume volume;
  PodProcess process;
  private final PodSet set;

  Pod(PodSet set, String name) {
    this.set = set;
    this.name = name;
    url = URI.create("http://" + name + ":2380");
    volume = new Volume(set.time.random.nextLong(), 0);
  }

  boolean isUp() {
    return process != null;
  }

  /** The cluster that it runs as a member of, or 0. */
  long cluster() {
    return isUp() && process.life != null ? process.life.clusterId() : 0;
  }

  Link linkTo(Pod other) {
    return links.getOrDefault(other, Link.SOUND);
  }

  boolean lists(Pod other) {
    return lingering.contains(other) || (other.isUp() && !omitted.contains(other));
  }

  List<String> urls() {
    return List.of(url.toString());
  }

  void start() {
    if (isUp()) return;
    set.time.note("start " + name);
    process = new PodProcess(set, this);
    process.begin();
  }

  void crash() {
    if (!isUp()) return;
    set.time.note("crash " + name);
    process.endLife();
    process = null;
  }

  void restart() {
    crash();
    start();
  }

  void restore(long backup) {
    wipe();
    volume.restoredFrom = backup;
  }

  void wipe() {
    crash();
    set.time.note("wipe " + name);
    volume = new Volume(set.time.random.nextLong(), 0);
  }

  @Override
  public String toString() {
    return name;
  }
}
