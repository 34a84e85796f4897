package dev.witan.edge.http;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.SecuritySettings;
import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.RequestBudgets;
import dev.witan.net.Socket;
import dev.witan.tls.Tls;
import io.netty.channel.ChannelHandler;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the connections of one port share, and how each is let in. */
public record ClientPort(
    Executor handshakes,
    Tls tls,
    boolean secure,
    ConnectionLimits limits,
    RequestBudgets requests,
    ResponseBudget answers,
    Budget streams,
    SecuritySettings settings,
    Function<Request, CompletionStage<Response>> handler) {
  private static final Logger log = LoggerFactory.getLogger(ClientPort.class);
  private static final List<String> APPLICATIONS = List.of("h2", "http/1.1");
  private static final List<String> FOR_PROBES = List.of("http/1.1");

  /** Answers, and frames that we owe a client which asks and does not read. */
  private static final int MAX_BACKLOG_BYTES = 256 << 10;

  private static final Response FAULT =
      Response.text(
          HttpResponseStatus.INTERNAL_SERVER_ERROR,
          "The call failed on an internal fault. The member's log has the details.\n");

  /** The connection is then served by what {@code protocol} makes. */
  public void accept(Socket socket, Function<ClientConnection, ChannelHandler> protocol) {
    boolean full = !limits.tryEnter();
    var client = new ClientConnection(this, socket, full);

    if (full) {
      tls.log().warn("Refusing connections, but for probes: " + fullness());
      limits.enterForProbe(client);
    }
    answers.track(client);
    socket.onClosed(reason -> client.closed());
    socket.limitBacklog(MAX_BACKLOG_BYTES);
    // HTTP/1.1 has no pings, so the kernel is given the same times for its own probes.
    if (!settings.keepaliveInterval().isZero())
      socket.keepAlive(settings.keepaliveInterval(), settings.keepaliveTimeout());
    if (secure) tls.accept(socket, handshakes, full ? FOR_PROBES : APPLICATIONS, client::verified);
    socket.add(protocol.apply(client));
  }

  /** Never fails, since that would cost the connection its other calls. */
  public CompletionStage<Response> serve(Request request) {
    try {
      if (request.connection().isForProbesOnly() && !isProbe(request.target()))
        return completedFuture(
            Response.text(
                HttpResponseStatus.SERVICE_UNAVAILABLE,
                "Too many connections: " + fullness() + "\n"));
      return handler.apply(request).exceptionally(ClientPort::explain);
    } catch (RuntimeException e) {
      return completedFuture(explain(e));
    } finally {
      request.body().discardUnlessRead();
    }
  }

  private String fullness() {
    return "there are %d, which is the limit. Close some, or raise --max-client-connections, the heap or the limit on open files."
        .formatted(limits.limit);
  }

  /** Whether a URL is that of a health check, or of the metrics that show why one fails. */
  private static boolean isProbe(String target) {
    return target.matches("/(health|livez|readyz|metrics)([/?].*)?");
  }

  private static Response explain(Throwable failure) {
    log.error("A call failed on an internal fault", failure);
    return FAULT;
  }
}
