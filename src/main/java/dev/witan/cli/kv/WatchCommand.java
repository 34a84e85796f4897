package dev.witan.cli.kv;

import com.google.gson.JsonObject;
import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.BlockingStream;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.RemoteCluster;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.WatchPlace;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pekko.stream.javadsl.Source;
import picocli.CommandLine.ParseResult;

/** {@code witan watch}. It has nothing to clean up, so a signal may simply end the process. */
public final class WatchCommand {
  private final Terminal terminal;
  private final BlockingCluster cluster;
  private final WatchPlace place;
  private final long began = System.nanoTime();
  private volatile boolean everWatched;
  private volatile boolean watching;
  private final AtomicInteger failures = new AtomicInteger();

  private WatchCommand(Terminal terminal, BlockingCluster cluster, WatchCreateRequest request) {
    this.terminal = terminal;
    this.cluster = cluster;
    place = new WatchPlace(request);
  }

  public static int run(ParseResult arguments, Terminal terminal) {
    WatchCreateRequest request = new KeyRequests(arguments).watch();
    boolean json = Json.isWanted(arguments, terminal);
    var out = new KeyPrinter(arguments, terminal);
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
      var command = new WatchCommand(terminal, new BlockingCluster(connections), request);
      command.cluster.reach(command.step());
      try (var watch =
          new BlockingStream<>(
              Resuming.stream(command.cluster.remote(), command::open), connections.system())) {
        while (true) {
          WatchResponse changes = watch.next().join().orElseThrow();
          if (json) out.line(asEtcdctl(changes));
          else changes.getEventsList().forEach(event -> print(event, out));
          out.flush();
        }
      } catch (CompletionException e) {
        throw command.cluster.failure(command.step(), RpcError.of(e).withDoubt(false));
      }
    }
  }

  private Source<WatchResponse, ?> open() {
    return place
        .open(cluster.remote())
        .filter(
            response -> {
              if (response.getCreated()) created();
              return response.getEventsCount() > 0;
            })
        .mapError(RpcException.class, failure -> new RpcException(lost(failure.error())));
  }

  private void created() {
    // A script that gathers both streams should see no more than etcdctl would print.
    if (everWatched || terminal.attended().err())
      terminal.note(
          "Watching from revision %d at %s.".formatted(place.next(), cluster.remote().latest()));
    everWatched = true;
    watching = true;
  }

  /** Once it has begun, a watch waits for the cluster however long that is away. */
  private RpcError lost(RpcError why) {
    RemoteCluster remote = cluster.remote();
    if (watching && why.isPassing())
      terminal.note(
          "Lost the watch at %s (%s). Trying the endpoints until one takes it."
              .formatted(remote.latest(), why.message()));
    watching = false;
    boolean hopeless =
        !everWatched
            && failures.incrementAndGet() >= remote.size()
            && System.nanoTime() - began > remote.timeout().toNanos();
    return hopeless && why.isPassing() ? why.because(RpcError.Reason.STOPPED) : why;
  }

  private String step() {
    return place.next() == 0 ? "watch" : "watch from revision " + place.next();
  }

  private static void print(Event event, KeyPrinter out) {
    out.line(event.getType());
    if (event.hasPrevKv()) out.entry(event.getPrevKv());
    out.entry(event.getKv());
  }

  /** Here etcdctl prints its client library's type, and not the message. */
  private static JsonObject asEtcdctl(WatchResponse changes) {
    JsonObject message = Json.asEtcdctl(changes);
    var json = new JsonObject();
    json.add("Header", message.get("header"));
    json.add("Events", message.get("events"));
    json.addProperty("CompactRevision", changes.getCompactRevision());
    json.addProperty("Canceled", changes.getCanceled());
    json.addProperty("Created", changes.getCreated());
    return json;
  }
}
