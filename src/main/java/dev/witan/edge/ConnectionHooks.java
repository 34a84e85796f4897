package dev.witan.edge;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.http.impl.engine.http2.TelemetrySpi;
import org.apache.pekko.http.scaladsl.model.HttpRequest;
import org.apache.pekko.http.scaladsl.model.HttpResponse;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.scaladsl.BidiFlow;
import org.apache.pekko.stream.scaladsl.Tcp.IncomingConnection;

/** Pekko HTTP's one way to reach a connection's bytes. {@code witan-edge.conf} names this class. */
final class ConnectionHooks implements TelemetrySpi {
  /** Pekko makes one instance for all ports, and tells it nothing of the one being bound. */
  private static final ThreadLocal<Doorway> BINDING = new ThreadLocal<>();

  static <T> T binding(Doorway doorway, Supplier<T> bind) {
    BINDING.set(doorway);
    try {
      return bind.get();
    } finally {
      BINDING.remove();
    }
  }

  /** Pekko looks for a constructor of this shape. */
  ConnectionHooks(ActorSystem unused) {}

  @Override
  public org.apache.pekko.stream.scaladsl.Flow<IncomingConnection, IncomingConnection, NotUsed>
      serverBinding() {
    Doorway doorway = requireNonNull(BINDING.get(), "A port was bound without its doorway");
    return Flow.of(IncomingConnection.class)
        .mapConcat(incoming -> doorway.adopt(incoming).stream().toList())
        .asScala();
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
}
