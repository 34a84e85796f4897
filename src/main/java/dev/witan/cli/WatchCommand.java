package dev.witan.cli;

import com.google.gson.JsonObject;
import dev.witan.client.Connections;
import dev.witan.client.Failover;
import dev.witan.client.Vigil;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import picocli.CommandLine.ParseResult;

/** {@code witan watch}. It has nothing to clean up, so a signal may simply end the process. */
final class WatchCommand implements Vigil.Listener {
  private final Terminal terminal;
  private boolean resuming;

  private WatchCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  static int run(ParseResult arguments, Terminal terminal) {
    WatchCreateRequest request = new KeyRequests(arguments).watch();
    boolean json = Json.isWanted(arguments, terminal);
    var out = new KeyPrinter(arguments, terminal);
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections();
        var vigil = new Vigil(Failover.over(connections), request, new WatchCommand(terminal))) {
      while (true) {
        WatchResponse changes = vigil.next();
        if (json) out.line(asEtcdctl(changes));
        else changes.getEventsList().forEach(event -> print(event, out));
        out.flush();
      }
    }
  }

  @Override
  public void watching(String endpoint, long fromRevision) {
    // A script that gathers both streams should see no more than etcdctl would print.
    if (resuming || terminal.attended().err())
      terminal.note("Watching from revision %d at %s.".formatted(fromRevision, endpoint));
  }

  @Override
  public void lost(String endpoint, RpcError why) {
    resuming = true;
    terminal.note(
        "Lost the watch at %s (%s). Trying the endpoints until one takes it."
            .formatted(endpoint, why.message()));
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
