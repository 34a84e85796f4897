package dev.witan.member.replica;

import dev.witan.member.apply.Applied;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.kv.Answer;
import dev.witan.wire.peer.Envelope;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A machine that runs one member: its disk, and the process that is up, if any. */
public final class SimulatedMember {
  final String name;
  SimulatedDisk disk;
  public SimulatedProcess process;

  /** Why it last stopped by itself, or null. */
  String halted;

  /** The protocol version of the program that it runs at its next start. */
  int protocol = ProtocolVersion.LATEST;

  /** Whether that is too old for its cluster. */
  boolean downgraded;

  boolean wiped;

  final List<String> warnings = new ArrayList<>();
  private final SimulatedCluster cluster;

  SimulatedMember(SimulatedCluster cluster, String name, long id, long clusterId) {
    this.cluster = cluster;
    this.name = name;
    disk = new SimulatedDisk(cluster.time.random.nextLong(), id, clusterId);
  }

  static String url(String name) {
    return "http://" + name + ":2380";
  }

  public long id() {
    return disk.memberId;
  }

  boolean isUp() {
    return process != null;
  }

  public boolean leads() {
    return isUp() && status().leader() == id();
  }

  public MemberStatus status() {
    return process.replica.status();
  }

  public void start() {
    if (isUp()) return;
    cluster.time.note("start " + name);
    halted = null;
    process = new SimulatedProcess(cluster, this);
    process.run();
  }

  public void crash() {
    if (!isUp()) return;
    cluster.time.note("crash " + name);
    process.crash();
    process = null;
  }

  /** A crash that the peers notice at once, as when the process dies and its machine does not. */
  void kill() {
    crash();
    long id = id();
    for (SimulatedMember other : cluster.members()) {
      cluster.network.carry(
          this,
          other,
          Envelope.getDefaultInstance(),
          () -> other.tell(replica -> replica.raft().peerGone(id)));
    }
  }

  /**
   * Loses the disk. A founder will start from its flags again, a later member as if it had joined.
   */
  void wipe() {
    crash();
    cluster.time.note("wipe " + name);
    wiped = true;
    boolean founder = Configurations.find(cluster.founders, id()).isPresent();
    disk = new SimulatedDisk(cluster.time.random.nextLong(), id(), founder ? 0 : disk.clusterId);
    // Only the same backup gives it the same id.
    if (founder && cluster.backup != null) disk.restore(cluster.backup);
  }

  void tell(Consumer<Replica<Applied, Answer>> event) {
    if (isUp()) process.tell(event);
  }

  @Override
  public String toString() {
    if (!isUp()) return name + " is down" + (halted == null ? "" : ": " + halted);
    MemberStatus status = status();
    return "%s %x term=%d leader=%x commit=%d applied=%d"
        .formatted(
            name,
            id(),
            status.term(),
            status.leader(),
            status.commitIndex(),
            status.appliedIndex());
  }
}
