package dev.witan.edge;

import dev.witan.api.SecuritySettings;
import dev.witan.tls.Tls;
import dev.witan.wire.RpcException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Optional;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.BidiFlow;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.stream.scaladsl.Tcp.IncomingConnection;
import org.apache.pekko.util.ByteString;

/** What is done to each connection of one port, before Pekko HTTP sees it. */
record Doorway(
    ActorSystem<?> system,
    Tls tls,
    boolean secure,
    Crowd crowd,
    Limits limits,
    Answers answers,
    SecuritySettings settings) {
  private static final List<String> APPLICATIONS = List.of("h2", "http/1.1");

  /** Empty, with the connection closed, if there is no place for it. */
  Optional<IncomingConnection> adopt(IncomingConnection incoming) throws UnknownHostException {
    Flow<ByteString, ByteString, NotUsed> socket = Flow.fromGraph(incoming.flow());
    if (!crowd.tryEnter()) {
      tls.log()
          .warn(
              "Refusing connections: there are %d, which is the limit. Close some, or raise the heap and the limit on open files."
                  .formatted(limits.connections()));
      socket
          .join(
              Flow.fromSinkAndSource(
                  Sink.cancelled(), Source.failed(new RpcException(EdgeErrors.CANCELLED))))
          .run(system);
      return Optional.empty();
    }
    var client = new ClientConnection(this, incoming.remoteAddress());
    var guard =
        BidiFlow.fromGraph(
            new ConnectionGuard(client, settings.keepaliveInterval(), settings.keepaliveTimeout()));
    Flow<ByteString, ByteString, NotUsed> plain =
        secure
            ? tls.accept(socket, incoming.remoteAddress(), APPLICATIONS, client::verified)
            : socket;
    return Optional.of(
        new IncomingConnection(
            incoming.localAddress(), client.register(), guard.join(plain).asScala()));
  }
}
