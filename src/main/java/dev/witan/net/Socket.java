package dev.witan.net;

import static java.util.Objects.requireNonNull;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A TCP connection on a loop. It holds no buffer but what the kernel has yet to take. */
public final class Socket implements Conduit {
  private static final Logger log = LoggerFactory.getLogger(Socket.class);

  private interface Step {
    void run() throws IOException;
  }

  private final Loop loop;

  private final Runnable queueFlush = this::queueFlush;
  private @Nullable Handler handler;
  private @Nullable SocketChannel channel;
  private @Nullable SelectionKey key;
  private @Nullable ByteBuffer untaken;
  private @Nullable Duration linger;
  private Loop.@Nullable Timer lingering;
  private boolean connected;
  private boolean reading = true;
  private boolean flushQueued;
  private boolean inputEnded;
  private boolean closed;

  private Socket(Loop loop) {
    this.loop = loop;
  }

  /** Any thread may call this. The protocol is made on the loop's. */
  public static void adopt(Loop loop, SocketChannel accepted, Function<Conduit, Handler> protocol) {
    var socket = new Socket(loop);
    socket.channel = accepted;
    loop.execute(() -> socket.start(protocol, () -> {}));
  }

  /** Likewise. The protocol begins at once, so it is what times the attempt. */
  public static void dial(Loop loop, InetSocketAddress to, Function<Conduit, Handler> protocol) {
    var socket = new Socket(loop);
    loop.execute(() -> socket.start(protocol, () -> socket.connect(to)));
  }

  /** Turns away a connection that no loop has. */
  public static void reset(SocketChannel channel) {
    release(channel, true);
  }

  @Override
  public Loop loop() {
    return loop;
  }

  @Override
  public void wantWrite() {
    loop.enter(queueFlush);
  }

  @Override
  public void setReading(boolean wanted) {
    reading = wanted;
    updateInterest();
  }

  @Override
  public void finish(Duration wait) {
    if (linger != null) return;
    linger = wait;
    queueFlush();
  }

  @Override
  public void abort(Throwable reason) {
    close(reason, true);
  }

  private void start(Function<Conduit, Handler> protocol, Step connect) {
    handler = protocol.apply(this);
    attempt(
        () -> {
          connect.run();
          SocketChannel open = requireNonNull(channel);
          open.setOption(StandardSocketOptions.TCP_NODELAY, true);
          key = loop.register(open, 0, new Events());
          connected = open.isConnected();
          updateInterest();
          queueFlush();
        });
  }

  private void connect(InetSocketAddress to) throws IOException {
    SocketChannel open = SocketChannel.open();
    channel = open;
    open.configureBlocking(false);
    try {
      open.connect(to);
    } catch (UnsupportedAddressTypeException e) {
      throw new IOException("this machine cannot reach an address of that kind", e);
    }
  }

  private final class Events implements Loop.Ready {
    @Override
    public void run() {
      attempt(Socket.this::serve);
    }

    @Override
    public void loopEnded() {
      abort(new EOFException("the connection was stopped"));
    }
  }

  private void serve() throws IOException {
    SelectionKey selected = requireNonNull(key);
    int ready = selected.readyOps();
    if (!connected) connected = requireNonNull(channel).finishConnect();
    if ((ready & (SelectionKey.OP_CONNECT | SelectionKey.OP_WRITE)) != 0) queueFlush();
    if ((ready & SelectionKey.OP_READ) != 0 && isReading()) read();
    updateInterest();
  }

  /** One read a round, so that a busy connection cannot keep the others waiting. */
  private void read() throws IOException {
    ByteBuffer bytes = loop.reads.clear();
    int count = requireNonNull(channel).read(bytes);
    if (count < 0) inputEnded = true;
    if (lingering != null) {
      if (inputEnded) closeInOrder();
    } else if (inputEnded) {
      requireNonNull(handler).inputEnded();
    } else if (count > 0) {
      requireNonNull(handler).received(bytes.flip());
    }
  }

  private void queueFlush() {
    if (flushQueued || closed) return;
    flushQueued = true;
    loop.flushLater(() -> attempt(this::flush));
  }

  private void flush() throws IOException {
    flushQueued = false;
    if (!connected || lingering != null) return;
    SocketChannel open = requireNonNull(channel);
    if (untaken != null) {
      open.write(untaken);
      if (untaken.hasRemaining()) return;
      untaken = null;
    }
    ByteBuffer bytes = loop.writes.clear();
    boolean more = requireNonNull(handler).fill(bytes);
    if (closed) return;
    if (bytes.flip().hasRemaining()) open.write(bytes);
    if (bytes.hasRemaining()) untaken = ByteBuffer.allocate(bytes.remaining()).put(bytes).flip();
    else if (more) queueFlush();
    else if (linger != null) endOutput(open, linger);
    updateInterest();
  }

  private void endOutput(SocketChannel open, Duration wait) throws IOException {
    open.shutdownOutput();
    if (inputEnded) closeInOrder();
    else lingering = loop.schedule(wait, this::closeInOrder);
  }

  private boolean isReading() {
    return !inputEnded && (reading || lingering != null);
  }

  private void updateInterest() {
    if (key == null || closed) return;
    key.interestOps(
        connected
            ? (isReading() ? SelectionKey.OP_READ : 0)
                | (untaken != null ? SelectionKey.OP_WRITE : 0)
            : SelectionKey.OP_CONNECT);
  }

  private void attempt(Step step) {
    if (closed) return;
    try {
      step.run();
    } catch (IOException e) {
      abort(e);
    } catch (Throwable bug) {
      abort(bug);
      throw bug;
    }
  }

  private void closeInOrder() {
    close(new EOFException("the connection was closed"), false);
  }

  private void close(Throwable reason, boolean reset) {
    if (closed) return;
    closed = true;
    untaken = null;
    if (lingering != null) lingering.cancel();
    if (channel != null) release(channel, reset);
    // Later, since the handler may be in the middle of something.
    loop.execute(() -> requireNonNull(handler).closed(reason));
  }

  private static void release(SocketChannel channel, boolean reset) {
    try (channel) {
      if (reset) channel.setOption(StandardSocketOptions.SO_LINGER, 0);
    } catch (IOException closedAlready) {
      log.debug("Cannot close a connection", closedAlready);
    }
  }
}
