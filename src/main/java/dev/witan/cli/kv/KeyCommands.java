package dev.witan.cli.kv;

import static dev.witan.cli.shell.Syntax.isOn;

import com.google.protobuf.Message;
import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import java.util.function.BiConsumer;
import java.util.function.Function;
import picocli.CommandLine.ParseResult;

/** {@code witan get}, {@code put} and {@code del}. */
public final class KeyCommands {
  private KeyCommands() {}

  public static int get(ParseResult arguments, Terminal terminal) {
    RangeRequest request = new KeyRequests(arguments).range();
    RangeResponse page =
        call(
            arguments,
            terminal,
            cluster -> cluster.read("get", Rpc.RANGE, request),
            (found, out) -> print(found, arguments, out));
    if (!isOn(arguments, "--raw") || page.getKvsCount() > 0) return Exit.OK;
    // Otherwise it would pass for an empty value.
    terminal.note("There is no key %s.".formatted(request.getKey().toStringUtf8()));
    return Exit.FOUND_FAULTS;
  }

  public static int put(ParseResult arguments, Terminal terminal) {
    PutRequest request = new KeyRequests(arguments).put(terminal);
    var unused =
        call(
            arguments,
            terminal,
            cluster -> cluster.write("put", Rpc.PUT, request),
            (done, out) -> {
              out.line("OK");
              if (done.hasPrevKv()) out.entry(done.getPrevKv());
            });
    return Exit.OK;
  }

  public static int del(ParseResult arguments, Terminal terminal) {
    DeleteRangeRequest request = new KeyRequests(arguments).delete();
    var unused =
        call(
            arguments,
            terminal,
            cluster -> cluster.write("delete", Rpc.DELETE, request),
            (done, out) -> {
              out.line(done.getDeleted());
              done.getPrevKvsList().forEach(out::entry);
            });
    return Exit.OK;
  }

  private static void print(RangeResponse page, ParseResult arguments, KeyPrinter out) {
    if (isOn(arguments, "--count-only")) out.line(page.getCount());
    else if (isOn(arguments, "--raw")) page.getKvsList().forEach(out::rawValue);
    else if (isOn(arguments, "--print-value-only")) page.getKvsList().forEach(out::value);
    else page.getKvsList().forEach(out::entry);
  }

  /** Makes one call, and prints its answer. */
  private static <R extends Message> R call(
      ParseResult arguments,
      Terminal terminal,
      Function<BlockingCluster, R> call,
      BiConsumer<R, KeyPrinter> print) {
    boolean json = Json.isWanted(arguments, terminal);
    var out = new KeyPrinter(arguments, terminal);
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
      R answer = call.apply(new BlockingCluster(connections));
      if (json) out.line(Json.asEtcdctl(answer));
      else print.accept(answer, out);
      out.flush();
      return answer;
    }
  }
}
