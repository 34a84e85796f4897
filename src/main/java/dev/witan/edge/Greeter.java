package dev.witan.edge;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.witan.net.Backlog;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Tells by a client's first bytes which HTTP it speaks, and hands the connection to that. */
final class Greeter implements Protocol {
  /** From connecting, through the TLS handshake, to the first request's first bytes. */
  private static final Duration GREETING = Duration.ofSeconds(30);

  private static final ByteBuffer HTTP2 = ByteBuffer.wrap("PRI ".getBytes(US_ASCII));

  private final Conduit conduit;
  private final ClientConnection client;
  private final Doorway doorway;
  private final ByteBuffer first = ByteBuffer.allocate(HTTP2.capacity());
  private final Loop.Timer deadline;
  private @Nullable Protocol spoken;

  Greeter(Conduit conduit, ClientConnection client, Doorway doorway) {
    this.conduit = conduit;
    this.client = client;
    this.doorway = doorway;
    deadline =
        conduit
            .loop()
            .schedule(GREETING, () -> conduit.abort(new EOFException("it sent no request")));
    client.attach(conduit, this);
  }

  @Override
  public void received(ByteBuffer bytes) throws IOException {
    if (spoken == null) {
      Backlog.move(bytes, first);
      if (first.hasRemaining()) return;
      deadline.cancel();
      spoken =
          first.flip().equals(HTTP2)
              ? new Http2Connection(conduit, client, doorway)
              : new Http1Connection(conduit, client, doorway);
      spoken.received(first);
    }
    spoken.received(bytes);
  }

  @Override
  public boolean fill(ByteBuffer room) throws IOException {
    return spoken != null && spoken.fill(room);
  }

  @Override
  public void inputEnded() throws IOException {
    if (spoken == null) throw new EOFException("it sent no request");
    spoken.inputEnded();
  }

  @Override
  public void closed(Throwable reason) {
    deadline.cancel();
    if (spoken != null) spoken.closed(reason);
    client.closed();
  }

  @Override
  public void drain() {
    if (spoken == null) conduit.abort(new EOFException("the port was closed"));
    else spoken.drain();
  }
}
