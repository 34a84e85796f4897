package dev.witan.support;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Ints;
import com.google.protobuf.Message;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Predicate;
import org.apache.pekko.http.shaded.com.twitter.hpack.Decoder;
import org.apache.pekko.http.shaded.com.twitter.hpack.Encoder;

/** A loopback connection that sends the frames it is told to, and grants no window by itself. */
public final class Http2 implements AutoCloseable {
  public static final byte[] PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII);
  public static final int MAX_FRAME = 16 << 10;
  public static final int FIRST_WINDOW = 65_535;

  public static final int DATA = 0;
  public static final int HEADERS = 1;
  public static final int RESET = 3;
  public static final int SETTINGS = 4;
  public static final int PING = 6;
  public static final int WINDOW_UPDATE = 8;
  public static final int CONTINUATION = 9;

  /** Ends a stream, or answers a ping. */
  public static final int END = 1;

  public static final int END_HEADERS = 4;

  public record Frame(
      int type, int flags, int stream, ByteBuffer payload, Map<String, String> headers) {
    public OptionalInt maxConcurrentStreams() {
      for (int at = 0; type == SETTINGS && at < payload.limit(); at += 6) {
        if (payload.getShort(at) == 3) return OptionalInt.of(payload.getInt(at + 2));
      }
      return OptionalInt.empty();
    }

    public boolean endsCall() {
      return type == RESET || (type <= HEADERS && (flags & END) != 0);
    }
  }

  private final Socket socket;
  private final DataInputStream in;
  private final Encoder encoder = new Encoder(4096);
  private final Decoder decoder = new Decoder(1 << 16, 4096);
  private int lastStream = 1;

  public Http2(int port) throws IOException {
    socket = connect(port);
    in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    socket.getOutputStream().write(PREFACE);
    send(SETTINGS, 0, 0, new byte[0]);
  }

  /** With a small buffer, so that what is not read stays with the server. */
  public static Socket connect(int port) throws IOException {
    var socket = new Socket();
    socket.setReceiveBufferSize(32 << 10);
    socket.setTcpNoDelay(true);
    socket.setSoTimeout((int) Program.PATIENCE.toMillis());
    socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    return socket;
  }

  /** Sends a JSON call over HTTP/1.1, and leaves the answer unread. The body may use ' for ". */
  public static void post(Socket socket, String path, String body) throws IOException {
    String head =
        "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n"
            .formatted(path, body.length());

    socket.getOutputStream().write((head + "\r\n" + body.replace('\'', '"')).getBytes(US_ASCII));
  }

  public static byte[] frame(int type, int flags, int stream, byte[] payload) {
    return ByteBuffer.allocate(9 + payload.length)
        .putInt(payload.length << 8 | type)
        .put((byte) flags)
        .putInt(stream)
        .put(payload)
        .array();
  }

  /** The start of a gRPC message that claims to be this long. */
  public static byte[] message(int length, byte[] start) {
    return ByteBuffer.allocate(5 + start.length).put((byte) 0).putInt(length).put(start).array();
  }

  public static byte[] message(Message whole) {
    return message(whole.getSerializedSize(), whole.toByteArray());
  }

  public void send(int type, int flags, int stream, byte[] payload) throws IOException {
    send(frame(type, flags, stream, payload));
  }

  public void send(byte[] frames) throws IOException {
    socket.getOutputStream().write(frames);
  }

  /** Sends the headers of a call such as {@code KV/Put}, and returns its stream. */
  public int open(String method, String... metadata) throws IOException {
    var block = new ByteArrayOutputStream();
    encoder.encodeHeader(block, ":method", "POST", false);
    encoder.encodeHeader(block, ":scheme", "http", false);
    encoder.encodeHeader(block, ":authority", "localhost", false);
    encoder.encodeHeader(block, ":path", "/etcdserverpb." + method, false);
    encoder.encodeHeader(block, "content-type", "application/grpc", false);
    for (int i = 0; i < metadata.length; i += 2)
      encoder.encodeHeader(block, metadata[i], metadata[i + 1], false);
    lastStream += 2;
    send(HEADERS, END_HEADERS, lastStream, block.toByteArray());
    return lastStream;
  }

  /** Sends a whole call, whose request fits a frame. */
  public int call(String method, Message request) throws IOException {
    int stream = open(method);
    send(DATA, END, stream, message(request));
    return stream;
  }

  public void grant(int stream, int bytes) throws IOException {
    send(WINDOW_UPDATE, 0, stream, Ints.toByteArray(bytes));
  }

  public void reset(int stream) throws IOException {
    send(RESET, 0, stream, Ints.toByteArray(8));
  }

  public boolean hasInput() throws IOException {
    return in.available() > 0;
  }

  public Frame read() throws IOException {
    int lengthAndType = in.readInt();
    int flags = in.readUnsignedByte();
    int stream = in.readInt();
    byte[] payload = new byte[lengthAndType >>> 8];
    in.readFully(payload);
    var headers = new HashMap<String, String>();
    if ((lengthAndType & 0xff) == HEADERS) {
      decoder.decode(
          new ByteArrayInputStream(payload),
          (name, value, parsed, sensitive) -> headers.put(name, value));
      decoder.endHeaderBlock();
    }
    return new Frame(lengthAndType & 0xff, flags, stream, ByteBuffer.wrap(payload), headers);
  }

  public Frame readUntil(Predicate<Frame> wanted) throws IOException {
    Frame frame = read();
    while (!wanted.test(frame)) frame = read();
    return frame;
  }

  /** The headers that end a call. */
  public Map<String, String> end(int stream) throws IOException {
    return readUntil(frame -> frame.stream() == stream && frame.endsCall()).headers();
  }

  /** Reads to the connection's end, and fails if none comes. */
  public void awaitClose() throws IOException {
    try {
      in.transferTo(OutputStream.nullOutputStream());
    } catch (SocketException reset) {
      // That is how a member hangs up.
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
