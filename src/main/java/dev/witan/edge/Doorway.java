package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.SecuritySettings;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import dev.witan.net.Socket;
import dev.witan.tls.Tls;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.settings.ServerSettings;
import org.apache.pekko.http.scaladsl.model.IllegalUriException;

/** What the connections of one port share, and how each is let in. */
record Doorway(
    ActorSystem<?> system,
    Edge.Executors executors,
    Edge.Security security,
    boolean secure,
    Crowd crowd,
    Answers answers,
    SecuritySettings settings,
    ServerSettings http1,
    Router router) {
  private static final List<String> APPLICATIONS = List.of("h2", "http/1.1");

  private static final HttpResponse BAD_URL =
      HttpResponse.create()
          .withStatus(StatusCodes.BAD_REQUEST)
          .withEntity("The URL is malformed. Percent-encode its query.\n");

  private static final HttpResponse FAULT =
      HttpResponse.create()
          .withStatus(StatusCodes.INTERNAL_SERVER_ERROR)
          .withEntity("The call failed on an internal fault. The member's log has the details.\n");

  /** Closes the connection if there is no place for it. */
  void adopt(SocketChannel channel, InetSocketAddress remote) {
    Tls tls = security.tls();
    if (!crowd.tryEnter()) {
      tls.log()
          .warn(
              "Refusing connections: there are %d, which is the limit. Close some, or raise the heap and the limit on open files."
                  .formatted(security.limits().connections()));
      Socket.reset(channel);
      return;
    }
    KeepAlive.apply(channel, settings);
    Loop loop = executors.loops().next();
    var client = new ClientConnection(this, loop, remote);
    Function<Conduit, Conduit.Handler> http = conduit -> new Greeter(conduit, client, this);
    answers.track(client);
    Socket.adopt(
        loop,
        channel,
        secure
            ? tls.accept(remote, executors.handshakes(), APPLICATIONS, client::verified, http)
            : http);
  }

  /** Never fails, since that would cost the connection its other calls. */
  CompletionStage<HttpResponse> serve(HttpRequest request) {
    try {
      return router.route(request).exceptionally(this::explain);
    } catch (RuntimeException e) {
      return completedFuture(explain(e));
    }
  }

  private HttpResponse explain(Throwable failure) {
    if (failure instanceof IllegalUriException) return BAD_URL;
    system.log().error("A call failed on an internal fault", failure);
    return FAULT;
  }
}
