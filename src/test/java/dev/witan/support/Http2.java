package dev.witan.support;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.protobuf.Message;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2HeadersEncoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2HeadersEncoder;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Predicate;

/** A loopback connection that sends the frames it is told to, and grants no window by itself. */
public final class Http2 implements AutoCloseable {
  public static final byte[] PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".getBytes(US_ASCII);
  public static final int MAX_FRAME = 16 << 10;
  public static final int FIRST_WINDOW = 65_535;

  public static final int DATA = 0;
  public static final int HEADERS = 1;
  public static final int PRIORITY = 2;
  public static final int RESET = 3;
  public static final int SETTINGS = 4;
  public static final int PING = 6;
  public static final int GO_AWAY = 7;
  public static final int WINDOW_UPDATE = 8;
  public static final int CONTINUATION = 9;

  /** Ends a stream, or answers a ping. */
  public static final int END = 1;

  public static final int END_HEADERS = 4;
  public static final int PADDED = 8;
  public static final int HAS_PRIORITY = 0x20;

  public static final int HEADER_TABLE_SIZE = 1;
  public static final int INITIAL_WINDOW_SIZE = 4;

  public static final int NO_ERROR = 0;
  public static final int PROTOCOL_ERROR = 1;
  public static final int FLOW_CONTROL_ERROR = 3;
  public static final int STREAM_CLOSED = 5;
  public static final int FRAME_SIZE_ERROR = 6;
  public static final int REFUSED_STREAM = 7;
  public static final int COMPRESSION_ERROR = 9;
  public static final int ENHANCE_YOUR_CALM = 11;

  public record Frame(
      int type, int flags, int stream, ByteBuffer payload, Map<String, String> headers) {
    public OptionalInt maxConcurrentStreams() {
      for (int at = 0; type == SETTINGS && at < payload.limit(); at += 6) {
        if (payload.getShort(at) == 3) return OptionalInt.of(payload.getInt(at + 2));
      }
      return OptionalInt.empty();
    }

    /** That of a reset or a GOAWAY. */
    public int errorCode() {
      return payload.getInt(type == GO_AWAY ? 4 : 0);
    }

    public boolean endsCall() {
      return type == RESET || (type <= HEADERS && (flags & END) != 0);
    }
  }

  private final Socket socket;
  private final DataInputStream in;
  private final DefaultHttp2HeadersEncoder encoder =
      new DefaultHttp2HeadersEncoder(Http2HeadersEncoder.NEVER_SENSITIVE, true);
  private final DefaultHttp2HeadersDecoder decoder =
      new DefaultHttp2HeadersDecoder(false, 1L << 16);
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
    int stream = nextStream();
    sendHeaders(0, stream, Bytes.concat(callBlock(method), block(metadata)));
    return stream;
  }

  /** In as many frames as the block needs. */
  public void sendHeaders(int flags, int stream, byte[] block) throws IOException {
    for (int at = 0; at < block.length; at += MAX_FRAME) {
      int end = Math.min(block.length, at + MAX_FRAME);
      send(
          at == 0 ? HEADERS : CONTINUATION,
          (at == 0 ? flags : 0) | (end == block.length ? END_HEADERS : 0),
          stream,
          Arrays.copyOfRange(block, at, end));
    }
  }

  public int nextStream() {
    lastStream += 2;
    return lastStream;
  }

  /** Encodes names and values in turn. Blocks must be sent in the order of their making. */
  public byte[] block(String... headers) throws IOException {
    var all = new DefaultHttp2Headers(false);
    for (int i = 0; i < headers.length; i += 2) all.add(headers[i], headers[i + 1]);
    ByteBuf block = Unpooled.buffer();
    try {
      encoder.encodeHeaders(1, all, block);
    } catch (Http2Exception e) {
      throw new IOException(e);
    }
    return ByteBufUtil.getBytes(block);
  }

  public byte[] requestBlock(String method, String authority, String path) throws IOException {
    return block(":method", method, ":scheme", "http", ":authority", authority, ":path", path);
  }

  public byte[] callBlock(String method) throws IOException {
    return Bytes.concat(
        requestBlock("POST", "localhost", "/etcdserverpb." + method),
        block("content-type", "application/grpc"));
  }

  /** A new size of the header table holds at once, so no answer may be under way. */
  public void set(int name, int value) throws IOException {
    try {
      if (name == HEADER_TABLE_SIZE) decoder.maxHeaderTableSize(value);
    } catch (Http2Exception e) {
      throw new IOException(e);
    }
    send(SETTINGS, 0, 0, ByteBuffer.allocate(6).putShort((short) name).putInt(value).array());
  }

  /** Sends a ping, and returns the frames that come before its answer. */
  public List<Frame> sync() throws IOException {
    send(PING, 0, 0, new byte[8]);
    var before = new ArrayList<Frame>();
    for (Frame frame = read(); frame.type() != PING; frame = read()) before.add(frame);
    return before;
  }

  public void endOutput() throws IOException {
    socket.shutdownOutput();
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

  /** Headers come with those of their CONTINUATION frames. */
  public Frame read() throws IOException {
    Frame first = readOne();
    if (first.type() != HEADERS) return first;
    var block = new ByteArrayOutputStream();
    block.write(first.payload().array());
    for (Frame last = first; (last.flags() & END_HEADERS) == 0; ) {
      last = readOne();
      if (last.type() != CONTINUATION || last.stream() != first.stream())
        throw new AssertionError("Headers are broken off by " + last);
      block.write(last.payload().array());
    }
    try {
      for (var header :
          decoder.decodeHeaders(first.stream(), Unpooled.wrappedBuffer(block.toByteArray())))
        first.headers().put(header.getKey().toString(), header.getValue().toString());
    } catch (Http2Exception e) {
      throw new IOException(e);
    }
    return first;
  }

  private Frame readOne() throws IOException {
    int lengthAndType = in.readInt();
    int flags = in.readUnsignedByte();
    int stream = in.readInt();
    byte[] payload = new byte[lengthAndType >>> 8];
    in.readFully(payload);
    if (payload.length > MAX_FRAME) throw new AssertionError("A frame of " + payload.length);
    return new Frame(
        lengthAndType & 0xff, flags, stream, ByteBuffer.wrap(payload), new HashMap<>());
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
