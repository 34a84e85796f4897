package dev.witan.edge;

import java.net.UnknownHostException;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.http.impl.engine.http2.TelemetrySpi;
import org.apache.pekko.http.scaladsl.model.HttpRequest;
import org.apache.pekko.http.scaladsl.model.HttpResponse;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.scaladsl.BidiFlow;
import org.apache.pekko.stream.scaladsl.Tcp.IncomingConnection;
import org.apache.pekko.util.ByteString;

/** Pekko HTTP's one way to reach a connection's bytes. {@code witan-edge.conf} names this class. */
final class ConnectionHooks implements TelemetrySpi {
  /** Pekko looks for a constructor of this shape. */
  ConnectionHooks(ActorSystem unused) {}

  @Override
  public org.apache.pekko.stream.scaladsl.Flow<IncomingConnection, IncomingConnection, NotUsed>
      serverBinding() {
    return Flow.of(IncomingConnection.class).map(ConnectionHooks::adopt).asScala();
  }

  @Override
  public BidiFlow<HttpResponse, HttpResponse, HttpRequest, HttpRequest, NotUsed>
      serverConnection() {
    return BidiFlow.identity();
  }

  @Override
  public BidiFlow<HttpRequest, HttpRequest, HttpResponse, HttpResponse, NotUsed> client() {
    return BidiFlow.identity();
  }

  private static IncomingConnection adopt(IncomingConnection connection)
      throws UnknownHostException {
    var client = new ClientConnection();
    var repair = new AuthorityRepair();
    Flow<ByteString, ByteString, NotUsed> bytes =
        Flow.fromGraph(connection.flow())
            .map(repair::accept)
            .filter(ByteString::nonEmpty)
            .watchTermination(
                (unused, ended) -> {
                  var ignored = ended.whenComplete((done, failure) -> client.closed());
                  return unused;
                });
    return new IncomingConnection(
        connection.localAddress(), client.register(connection.remoteAddress()), bytes.asScala());
  }
}
