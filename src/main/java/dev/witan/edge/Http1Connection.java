package dev.witan.edge;

import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.model.headers.Connection;
import org.apache.pekko.stream.TLSProtocol.SslTlsInbound;
import org.apache.pekko.stream.TLSProtocol.SslTlsOutbound;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.TLSPlacebo;
import org.apache.pekko.util.ByteString;

/** Leaves HTTP/1.1, with its WebSockets, to Pekko HTTP. */
final class Http1Connection implements Protocol {
  /** A client that is refused in the middle of its request needs a while to notice. */
  private static final Duration LINGER = Duration.ofSeconds(5);

  /** An idle connection in a client's pool never notices, and must not hold up a stop. */
  private static final Duration DRAINED_LINGER = Duration.ofMillis(100);

  private final Conduit conduit;
  private final ClientConnection client;
  private final Inflow inflow;
  private final Outflow outflow;
  private ByteString unsent = ByteString.emptyByteString();
  private Outflow.State state = Outflow.State.OPEN;
  private int unread;
  private boolean deaf;

  // Each side writes its own and then reads the other's, so at least one ends the connection.
  private volatile boolean draining;
  private volatile boolean serving;

  Http1Connection(Conduit conduit, ClientConnection client, Doorway doorway) {
    this.conduit = conduit;
    this.client = client;
    inflow = new Inflow(bytes -> conduit.loop().execute(() -> addUnread(-bytes)));
    outflow = new Outflow(conduit::wantWrite);
    client.unsent.opened(Unsent.ONLY_STREAM);
    // Its one stream ends only with the connection, which tells its calls by itself.
    Supplier<Origin> origin =
        () -> new Origin(client, Unsent.ONLY_STREAM, new CompletableFuture<>());
    Flow.of(HttpRequest.class)
        .mapAsync(1, request -> serve(doorway, origin.get().mark(request)))
        .join(Http.get(doorway.system()).serverLayer(doorway.http1()))
        .join(
            // Pekko's layer takes bytes in the wrappers of its TLS, of which this has none.
            Flow.of(SslTlsOutbound.class)
                .via(
                    TLSPlacebo.getInstance()
                        .join(Flow.fromSinkAndSource(Sink.fromGraph(outflow), inflow.source())))
                .<SslTlsInbound>map(bytes -> bytes))
        .run(doorway.system());
  }

  @Override
  public void received(ByteBuffer bytes) {
    if (deaf) return;
    addUnread(bytes.remaining());
    inflow.add(bytes);
  }

  @Override
  public boolean fill(ByteBuffer room) throws IOException {
    while (room.hasRemaining()) {
      if (unsent.isEmpty() && state == Outflow.State.OPEN) {
        Outflow.Taken taken = outflow.take();
        unsent = taken.bytes();
        state = taken.state();
      }
      if (unsent.isEmpty()) {
        // A client could take an orderly close for the end of the answer.
        if (state == Outflow.State.FAILED) throw new EOFException("an answer failed");
        if (state == Outflow.State.COMPLETE) conduit.finish(draining ? DRAINED_LINGER : LINGER);
        return false;
      }
      int length = unsent.take(room.remaining()).copyToBuffer(room);
      unsent = unsent.drop(length);
      client.unsent.sent(Unsent.ONLY_STREAM, length);
    }
    return true;
  }

  @Override
  public void inputEnded() {
    client.hungUp();
    inflow.end();
  }

  @Override
  public void closed(Throwable reason) {
    inflow.end();
    outflow.cancel();
  }

  @Override
  public void drain() {
    draining = true;
    // A call under way may still need its body.
    if (serving) return;
    deaf = true;
    inflow.end();
  }

  private CompletionStage<HttpResponse> serve(Doorway doorway, HttpRequest request) {
    serving = true;
    return doorway.serve(request).thenApply(this::served);
  }

  private HttpResponse served(HttpResponse response) {
    // A WebSocket goes on until its stream has ended, and then says goodbye by itself.
    if (response.status().equals(StatusCodes.SWITCHING_PROTOCOLS)) return response;
    serving = false;
    return draining ? response.addHeader(Connection.create("close")) : response;
  }

  private void addUnread(int bytes) {
    unread += bytes;
    conduit.setReading(unread < Loop.BUFFER_BYTES / 4);
  }
}
