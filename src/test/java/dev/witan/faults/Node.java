package dev.witan.faults;

import com.google.protobuf.Message;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;

/** A member's process, the relay before it, and a client of its present run. */
final class Node {
  private static final Duration BRIEFLY = Duration.ofSeconds(2);

  final ProcessCluster.Member process;
  final Relay relay;

  /** Empty if its directory is an ordinary one. */
  final Optional<Volume> volume;

  private final Function<Node, List<String>> ownFlags;
  private volatile Rpc rpc;
  private volatile long id;
  private volatile OptionalLong startingSince = OptionalLong.empty();

  Node(
      ProcessCluster.Member process,
      Network network,
      Executor threads,
      boolean onVolume,
      Function<Node, List<String>> ownFlags) {
    this.ownFlags = ownFlags;
    volume = onVolume ? Volume.mountAt(process.dataDir()) : Optional.empty();
    this.process = process;
    relay = new Relay(process.peerPort(), network, threads);
    process.advertisePeerPort(relay.port());
    rpc = new Rpc(process.clientPort());
  }

  /** Known once it has started. */
  long id() {
    return id;
  }

  Rpc rpc() {
    return rpc;
  }

  /** The answer, if a good one comes soon. */
  <T extends Message> Optional<T> ask(Message request, Class<T> type) {
    return rpc.call(request, BRIEFLY)
        .fold(answer -> Optional.of(type.cast(answer)), error -> Optional.empty());
  }

  Optional<StatusResponse> status() {
    return ask(StatusRequest.getDefaultInstance(), StatusResponse.class);
  }

  boolean hasBeenStartingFor(Duration time) {
    return startingSince.stream().anyMatch(since -> System.nanoTime() - since >= time.toNanos());
  }

  void start(String... flags) {
    relay.listen();
    startingSince = OptionalLong.of(System.nanoTime());
    process.restart(
        Stream.concat(ownFlags.apply(this).stream(), Stream.of(flags)).toArray(String[]::new));
    startingSince = OptionalLong.empty();
    // The old client would wait out its backoff.
    Rpc old = rpc;
    rpc = new Rpc(process.clientPort());
    old.close();
    id =
        Pace.eventually(this + " answers")
            .until(
                () -> status().map(status -> status.getHeader().getMemberId()).orElse(0L),
                told -> told != 0);
  }

  void kill() {
    // First, so that the redial which follows the death is refused, as it is with no relay.
    relay.refuse();
    process.kill();
  }

  Program.Outcome terminate() {
    Program.Outcome exit = process.terminate();
    relay.refuse();
    return exit;
  }

  void signal(String name) {
    Program.run(new ProcessBuilder("sh", "-c", "kill -s %s %d".formatted(name, process.pid())))
        .orFail();
  }

  /** Until the process ends, no file can be written or extended past this offset. */
  void limitFiles(long bytes) {
    Program.run(new ProcessBuilder("prlimit", "--pid=" + process.pid(), "--fsize=" + bytes))
        .orFail();
  }

  void close() {
    relay.close();
    rpc.close();
  }

  @Override
  public String toString() {
    return process.name();
  }
}
