package dev.witan.edge;

import static java.util.Objects.requireNonNull;

import dev.witan.edge.Frames.Violation;
import dev.witan.net.Backlog;
import dev.witan.net.Conduit;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpHeader;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.shaded.com.twitter.hpack.Encoder;
import org.apache.pekko.util.ByteString;

/** Sends the answers of one HTTP/2 connection, a frame of each in turn, within their windows. */
final class Http2Writer {
  private static final int TABLE_BYTES = 4096;

  /** What becomes of the answers. */
  interface Listener {
    void sent(Http2Stream stream, int dataBytes);

    /** The last frame is on its way, or the body has failed. */
    void answered(Http2Stream stream, boolean whole);
  }

  private final Conduit conduit;
  private final Listener listener;

  /** Every frame but DATA, in order. Those of headers must leave as they were encoded. */
  private final Backlog frames = new Backlog();

  private final Set<Http2Stream> ready = new LinkedHashSet<>();

  /** Those that wait for the connection's window. */
  private final Set<Http2Stream> stalled = new LinkedHashSet<>();

  private final Encoder encoder = new Encoder(TABLE_BYTES);
  private final ByteArrayOutputStream block = new ByteArrayOutputStream();
  private int smallestTable = TABLE_BYTES;
  private long window = Frames.FIRST_WINDOW;
  private int firstWindow = Frames.FIRST_WINDOW;

  Http2Writer(Conduit conduit, Listener listener) {
    this.conduit = conduit;
    this.listener = listener;
  }

  void send(byte[] frame) {
    frames.add(frame);
    conduit.wantWrite();
  }

  /** The bytes of the frames that no window holds back, and the socket has yet to take. */
  long queuedBytes() {
    return frames.bytes();
  }

  /** The stream may have something to send. */
  void wake(Http2Stream stream) {
    if (stream.closed || stream.answer == null || stalled.contains(stream)) return;
    ready.add(stream);
    conduit.wantWrite();
  }

  void forget(Http2Stream stream) {
    ready.remove(stream);
    stalled.remove(stream);
  }

  void credit(int bytes) throws Violation {
    window += bytes;
    requireWindow(window);
    if (!stalled.isEmpty()) conduit.wantWrite();
  }

  void credit(Http2Stream stream, int bytes) throws Violation {
    stream.credit += bytes;
    requireWindow(firstWindow + stream.credit);
    wake(stream);
  }

  void settings(ByteBuffer pairs, Collection<Http2Stream> open) throws Violation {
    int before = firstWindow;
    while (pairs.hasRemaining()) {
      short name = pairs.getShort();
      long value = Integer.toUnsignedLong(pairs.getInt());
      if (name == Frames.HEADER_TABLE_SIZE) smallestTable = (int) Math.min(smallestTable, value);
      if (name == Frames.INITIAL_WINDOW_SIZE) {
        requireWindow(value);
        firstWindow = (int) value;
      }
    }
    if (firstWindow > before) open.forEach(this::wake);
    send(Frames.of(Frames.SETTINGS, Frames.ACK, 0, 0).array());
  }

  /** Writes what fits, and tells whether more is ready. */
  boolean fill(ByteBuffer room) throws IOException {
    while (frames.drainTo(room)) {
      Set<Http2Stream> queue = window > 0 && !stalled.isEmpty() ? stalled : ready;
      if (queue.isEmpty()) return false;
      if (room.remaining() <= Frames.HEADER_BYTES) break;
      Http2Stream stream = queue.iterator().next();
      queue.remove(stream);
      if (takeTurn(stream, requireNonNull(stream.answer), room)) ready.add(stream);
    }
    return true;
  }

  /** Returns whether the stream should have another turn. */
  private boolean takeTurn(Http2Stream stream, Http2Answer answer, ByteBuffer room)
      throws IOException {
    answer.refill();
    if (answer.state == Outflow.State.FAILED) {
      listener.answered(stream, false);
      return false;
    }
    HttpResponse head = answer.head;
    if (head != null) {
      answer.head = null;
      boolean last = endsAfter(answer, 0);
      sendHead(stream, head, answer.isGrpc, last);
      if (last) return false;
      if (!frames.drainTo(room) || room.remaining() <= Frames.HEADER_BYTES) return true;
    }
    if (answer.bytes.nonEmpty()) {
      long open = Math.min(window, firstWindow + stream.credit);
      if (open <= 0) {
        if (window <= 0) stalled.add(stream);
        return false;
      }
      if (sendData(stream, answer, open, room)) return false;
      if (answer.bytes.nonEmpty() || answer.state == Outflow.State.OPEN) return true;
    }
    if (answer.state == Outflow.State.COMPLETE) sendEnd(stream, answer);
    return false;
  }

  private static boolean endsAfter(Http2Answer answer, int bytes) {
    return answer.bytes.length() == bytes
        && answer.state == Outflow.State.COMPLETE
        && answer.trailers == null;
  }

  /** Returns whether that ended the answer. */
  private boolean sendData(Http2Stream stream, Http2Answer answer, long open, ByteBuffer room) {
    int fits = Math.min(Frames.MAX_PAYLOAD_BYTES, room.remaining() - Frames.HEADER_BYTES);
    int length = (int) Math.min(open, Math.min(fits, answer.bytes.length()));
    boolean last = endsAfter(answer, length);
    Frames.begin(room, Frames.DATA, last ? Frames.END_STREAM : 0, stream.id, length);
    ByteString all = answer.bytes;
    all.take(length).copyToBuffer(room);
    answer.bytes = all.drop(length);
    window -= length;
    stream.credit -= length;
    listener.sent(stream, length);
    if (last) listener.answered(stream, true);
    return last;
  }

  private void sendHead(Http2Stream stream, HttpResponse head, boolean isGrpc, boolean last)
      throws IOException {
    HttpEntity entity = head.entity();
    ContentType type = entity.getContentType();
    beginBlock();
    encode(":status", Integer.toString(head.status().intValue()));
    if (isGrpc) {
      encode("content-type", GrpcEncoding.TYPE_NAME);
    } else {
      if (!type.equals(ContentTypes.NO_CONTENT_TYPE)) encode("content-type", type.toString());
      if (entity instanceof HttpEntity.Strict strict)
        encode("content-length", Integer.toString(strict.getData().length()));
    }
    endBlock(stream, head.getHeaders(), last);
  }

  private void sendEnd(Http2Stream stream, Http2Answer answer) throws IOException {
    Iterable<HttpHeader> trailers = answer.trailers;
    if (trailers != null) {
      beginBlock();
      endBlock(stream, trailers, true);
    } else {
      frames.add(Frames.of(Frames.DATA, Frames.END_STREAM, stream.id, 0).array());
      listener.answered(stream, true);
    }
  }

  private void beginBlock() throws IOException {
    block.reset();
    // This writes only if the size has changed.
    encoder.setMaxHeaderTableSize(block, smallestTable);
  }

  private void encode(String name, String value) throws IOException {
    encoder.encodeHeader(block, name, value, /* sensitive= */ false);
  }

  private void endBlock(Http2Stream stream, Iterable<HttpHeader> headers, boolean last)
      throws IOException {
    for (HttpHeader header : headers) encode(header.lowercaseName(), header.value());
    byte[] bytes = block.toByteArray();
    for (int at = 0; at < bytes.length; at += Frames.MAX_PAYLOAD_BYTES) {
      int length = Math.min(Frames.MAX_PAYLOAD_BYTES, bytes.length - at);
      int type = at == 0 ? Frames.HEADERS : Frames.CONTINUATION;
      int flags =
          (at == 0 && last ? Frames.END_STREAM : 0)
              | (at + length == bytes.length ? Frames.END_HEADERS : 0);
      frames.add(Frames.of(type, flags, stream.id, length).put(bytes, at, length).array());
    }
    listener.sent(stream, 0);
    if (last) listener.answered(stream, true);
  }

  private static void requireWindow(long bytes) throws Violation {
    Frames.require(
        bytes <= Integer.MAX_VALUE, Frames.FLOW_CONTROL_ERROR, "it granted too large a window");
  }
}
