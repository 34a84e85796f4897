package dev.witan.tls;

import static java.util.Objects.requireNonNull;

import dev.witan.net.Backlog;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** TLS between a socket and a protocol. No byte passes before the other end has been verified. */
final class TlsLayer implements Conduit, Conduit.Handler {
  /** What differs between the two ends of a connection. */
  interface Side {
    /** May read files. */
    SSLEngine engine();

    /** Likewise. */
    void verify(SSLSession session) throws SSLException;

    /** Reports a failure of TLS, and returns it in words. */
    Throwable failed(Throwable failure);
  }

  private interface Step {
    void run() throws IOException;
  }

  /** Twice the largest record, as the JDK allows for. */
  private static final int RECORD_BYTES = 34 << 10;

  /** The other end can make us write, by asking for new keys, and need not read. */
  private static final int MAX_UNSENT_BYTES = 256 << 10;

  private static final Duration ALERT_LINGER = Duration.ofSeconds(1);

  private record Scratch(ByteBuffer plain, ByteBuffer record) {}

  private static final ThreadLocal<Scratch> SCRATCH =
      ThreadLocal.withInitial(
          () ->
              new Scratch(
                  ByteBuffer.allocate(Loop.BUFFER_BYTES + 2 * RECORD_BYTES),
                  ByteBuffer.allocate(RECORD_BYTES)));

  private final Conduit socket;
  private final Executor handshakes;
  private final Side side;
  private final Backlog unsent = new Backlog();
  private @Nullable Handler protocol;
  private @Nullable SSLEngine engine;
  private ByteBuffer unopened = ByteBuffer.allocate(0);
  private @Nullable Duration linger;
  private @Nullable Throwable failure;
  private boolean busy;
  private boolean established;
  private boolean reading = true;
  private boolean inputEnded;
  private volatile boolean over;

  private TlsLayer(Conduit socket, Executor handshakes, Side side) {
    this.socket = socket;
    this.handshakes = handshakes;
    this.side = side;
  }

  /** {@code handshakes} takes the signatures and the checks, which are too slow for the loop. */
  static Handler over(
      Conduit socket, Executor handshakes, Side side, Function<Conduit, Handler> protocol) {
    var layer = new TlsLayer(socket, handshakes, side);
    layer.protocol = protocol.apply(layer);
    layer.aside(
        () -> {
          SSLEngine made = side.engine();
          made.beginHandshake();
          layer.engine = made;
        },
        () -> {});
    return layer;
  }

  @Override
  public Loop loop() {
    return socket.loop();
  }

  @Override
  public void wantWrite() {
    socket.wantWrite();
  }

  @Override
  public void setReading(boolean wanted) {
    reading = wanted;
    socket.setReading(!busy && (reading || !established));
  }

  @Override
  public void finish(Duration wait) {
    linger = wait;
    if (established) socket.wantWrite();
    else socket.finish(wait);
  }

  @Override
  public void abort(Throwable reason) {
    over = true;
    socket.abort(reason);
  }

  @Override
  public void received(ByteBuffer bytes) throws IOException {
    if (over) return;
    open(
        unopened.hasRemaining()
            ? ByteBuffer.allocate(unopened.remaining() + bytes.remaining())
                .put(unopened)
                .put(bytes)
                .flip()
            : bytes);
  }

  @Override
  public boolean fill(ByteBuffer room) throws IOException {
    if (!unsent.drainTo(room)) return true;
    if (over || !established) return false;
    ByteBuffer plain = SCRATCH.get().plain().clear().limit(room.remaining());
    boolean more = requireNonNull(protocol).fill(plain);
    plain.flip();
    try {
      while (plain.hasRemaining()) seal(plain, room);
      if (!more && linger != null) end(linger);
    } catch (SSLException e) {
      // Before TLS 1.3 a goodbye ends both directions, which is no fault to report.
      if (inputEnded) throw new EOFException("the connection was closed");
      fail(e);
    }
    return more || unsent.bytes() > 0;
  }

  @Override
  public void inputEnded() throws IOException {
    if (inputEnded || over) return;
    inputEnded = true;
    requireNonNull(protocol).inputEnded();
  }

  @Override
  public void closed(Throwable reason) {
    over = true;
    requireNonNull(protocol).closed(failure != null ? failure : reason);
  }

  /** Opens the whole records, hands on what they held in one piece, and keeps the rest. */
  private void open(ByteBuffer sealed) throws IOException {
    ByteBuffer plain = SCRATCH.get().plain().clear();
    boolean goodbye;
    try {
      goodbye = advance(sealed, plain);
    } catch (SSLException | RuntimeException e) {
      fail(e);
      return;
    }
    unopened = ByteBuffer.allocate(goodbye ? 0 : sealed.remaining());
    if (!goodbye) unopened.put(sealed).flip();
    if (plain.flip().hasRemaining()) requireNonNull(protocol).received(plain);
    if (goodbye) inputEnded();
  }

  /** Goes as far as the bytes allow, and tells whether the other end has said goodbye. */
  private boolean advance(ByteBuffer sealed, ByteBuffer plain) throws SSLException {
    while (!busy) {
      SSLEngine tls = requireNonNull(engine);
      HandshakeStatus status = tls.getHandshakeStatus();
      if (status == HandshakeStatus.NEED_TASK) {
        // The certificates could change under a connection that has been let in.
        if (established) throw new SSLException("it asked to renegotiate, which is not offered");
        aside(
            () -> {
              for (Runnable task; (task = tls.getDelegatedTask()) != null; ) task.run();
            },
            () -> {});
      } else if (status == HandshakeStatus.NEED_WRAP) {
        sealOwn();
        if (tls.isOutboundDone()) return true;
      } else if (!established && hasShakenHands(tls, status)) {
        aside(() -> side.verify(tls.getSession()), this::establish);
      } else {
        if (!sealed.hasRemaining()) break;
        SSLEngineResult result = tls.unwrap(sealed, plain);
        requireRoom(result);
        if (!established && result.bytesProduced() > 0)
          throw new SSLException("it sent data before the handshake had ended");
        if (result.getStatus() == Status.CLOSED) return true;
        if (result.getStatus() == Status.BUFFER_UNDERFLOW) break;
      }
    }
    return false;
  }

  /** An engine that has failed is not handshaking either. */
  private static boolean hasShakenHands(SSLEngine tls, HandshakeStatus status) {
    return status == HandshakeStatus.NOT_HANDSHAKING
        && !tls.isInboundDone()
        && !tls.isOutboundDone();
  }

  private void establish() {
    established = true;
    socket.wantWrite();
  }

  /** Seals what TLS itself has to say. */
  private void sealOwn() throws SSLException {
    if (unsent.bytes() > MAX_UNSENT_BYTES) throw new SSLException("it does not read our answers");
    ByteBuffer none = ByteBuffer.allocate(0);
    seal(none, none);
    socket.wantWrite();
  }

  private void seal(ByteBuffer plain, ByteBuffer room) throws SSLException {
    ByteBuffer record = SCRATCH.get().record().clear();
    SSLEngineResult result = requireNonNull(engine).wrap(plain, record);
    if (plain.hasRemaining() && result.bytesProduced() == 0)
      throw new SSLException("the connection was closed");
    record.flip();
    if (unsent.bytes() == 0) Backlog.move(record, room);
    unsent.addRest(record);
    requireRoom(result);
  }

  private static void requireRoom(SSLEngineResult result) throws SSLException {
    if (result.getStatus() == Status.BUFFER_OVERFLOW)
      throw new SSLException("it sent a record that is too large");
  }

  /** The engine is left alone, and nothing is read, until the work is done. */
  private void aside(Step work, Runnable onLoopAfterwards) {
    busy = true;
    socket.setReading(false);
    try {
      handshakes.execute(
          () -> {
            // In a rush, work for connections that gave up waiting would make the next ones do so.
            if (over) return;
            try {
              work.run();
              loop().execute(() -> resume(onLoopAfterwards));
            } catch (IOException | RuntimeException | Error e) {
              loop().execute(() -> abort(side.failed(e)));
            }
          });
    } catch (RejectedExecutionException e) {
      abort(new IOException("too many handshakes wait", e));
    }
  }

  private void resume(Runnable first) {
    if (over) return;
    first.run();
    busy = false;
    setReading(reading);
    try {
      open(unopened);
    } catch (IOException e) {
      abort(e);
    } catch (RuntimeException | Error bug) {
      abort(bug);
      throw bug;
    }
  }

  /** The alert is sent, so that the other end can say why. */
  private void fail(Exception cause) {
    Throwable reason = side.failed(cause);
    failure = reason;
    try {
      end(ALERT_LINGER);
      loop().schedule(ALERT_LINGER.multipliedBy(2), () -> socket.abort(reason));
    } catch (SSLException e) {
      abort(reason);
    }
  }

  private void end(Duration wait) throws SSLException {
    over = true;
    SSLEngine tls = requireNonNull(engine);
    tls.closeOutbound();
    for (long before = -1; !tls.isOutboundDone() && unsent.bytes() > before; sealOwn())
      before = unsent.bytes();
    socket.finish(wait);
  }
}
