package dev.witan.edge;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import dev.witan.edge.Frames.Violation;
import dev.witan.net.Conduit;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.HttpEntities;
import org.apache.pekko.http.javadsl.model.HttpMethod;
import org.apache.pekko.http.javadsl.model.HttpMethods;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.RequestEntity;
import org.apache.pekko.util.ByteString;
import org.apache.pekko.util.ByteStringBuilder;

/**
 * Serves the calls on one HTTP/2 connection. A request that arrives in one read reaches its handler
 * whole, and runs no stream. Any other does so at its first bytes, or at its headers if it needs a
 * leader.
 */
final class Http2Connection implements Protocol, FrameReader.Listener, Http2Writer.Listener {
  /** Memory is bounded for each stream and by {@link Http2Guard}, not by this window. */
  private static final int CONNECTION_WINDOW = 1 << 30;

  private static final Duration LINGER = Duration.ofMillis(500);

  private final Conduit conduit;
  private final ClientConnection client;
  private final Doorway doorway;
  private final FrameReader reader = new FrameReader(this);
  private final Heads heads = new Heads();
  private final Http2Writer writer;
  private final Http2Guard guard;
  private final Map<Integer, Http2Stream> open = new HashMap<>();
  private final List<Http2Stream> arrived = new ArrayList<>();
  private int lastStream;
  private int windowUsed;
  private boolean draining;
  private boolean broken;

  Http2Connection(Conduit conduit, ClientConnection client, Doorway doorway) {
    this.conduit = conduit;
    this.client = client;
    this.doorway = doorway;
    writer = new Http2Writer(conduit, this);
    guard = new Http2Guard(conduit, client, doorway, writer, open.values());
    writer.send(Frames.maxConcurrentStreams(doorway.settings().maxConcurrentStreams()));
    writer.send(Frames.windowUpdate(0, CONNECTION_WINDOW));
  }

  @Override
  public void received(ByteBuffer bytes) {
    if (broken) return;
    try {
      reader.read(bytes);
    } catch (Violation violation) {
      breakOff(violation);
    }
    for (Http2Stream stream : arrived) {
      if (!stream.closed && stream.head != null) dispatch(stream, stream.head);
    }
    arrived.clear();
    guard.heard();
  }

  @Override
  public boolean fill(ByteBuffer room) throws IOException {
    boolean more = writer.fill(room);
    guard.wrote();
    return more;
  }

  @Override
  public void inputEnded() {
    broken = true;
    closeAll();
    hangUp();
  }

  @Override
  public void closed(Throwable reason) {
    guard.stop();
    closeAll();
  }

  @Override
  public void drain() {
    if (draining || broken) return;
    draining = true;
    writer.send(Frames.goAway(lastStream, Frames.NO_ERROR));
    // Such a call may never begin, and its client will make it again elsewhere.
    for (Http2Stream stream : List.copyOf(open.values())) {
      if (stream.head != null) reset(stream, Frames.REFUSED_STREAM);
      else if (stream.answerEnded) reset(stream, Frames.NO_ERROR);
    }
    if (open.isEmpty()) conduit.finish(LINGER);
  }

  @Override
  public void headers(int id, ByteBuffer block, boolean last) throws Violation {
    // Even those of a stream that has ended, since they change the table.
    Heads.Head head = heads.decode(block);
    if (id <= lastStream) {
      Http2Stream known = open.get(id);
      if (known == null) return;
      if (last && !known.requestEnded) endRequest(known);
      else reset(known, Frames.PROTOCOL_ERROR);
      return;
    }
    lastStream = id;
    if (draining || open.size() >= doorway.settings().maxConcurrentStreams()) {
      writer.send(Frames.reset(id, Frames.REFUSED_STREAM));
      return;
    }
    var stream = new Http2Stream(id, head);
    open.put(id, stream);
    client.unsent.opened(id);
    guard.charge(stream, Limits.BYTES_PER_CALL + head.bytes);
    if (last) endRequest(stream);
    // Its client may send nothing for hours, and must still learn that there is no leader.
    else if (head.mentionsLeader()) arrived.add(stream);
  }

  @Override
  public void data(int id, ByteBuffer bytes, int length, boolean last) throws Violation {
    Frames.require(id <= lastStream, Frames.PROTOCOL_ERROR, "it sent data before headers");
    windowUsed += length;
    if (windowUsed >= CONNECTION_WINDOW / 2) {
      writer.send(Frames.windowUpdate(0, windowUsed));
      windowUsed = 0;
    }
    Http2Stream stream = open.get(id);
    if (stream == null) return;
    if (stream.requestEnded || length > stream.window) {
      reset(stream, stream.requestEnded ? Frames.STREAM_CLOSED : Frames.FLOW_CONTROL_ERROR);
      return;
    }
    stream.window -= length;
    int content = bytes.remaining();
    if (content > 0) take(stream, bytes, last);
    if (last) endRequest(stream);
    else if (content < length) grant(stream);
  }

  @Override
  public void reset(int id) {
    Http2Stream stream = open.get(id);
    if (stream != null) close(stream);
  }

  @Override
  public void credit(int id, int bytes) throws Violation {
    Http2Stream stream = open.get(id);
    if (id == 0) writer.credit(bytes);
    else if (stream != null) writer.credit(stream, bytes);
  }

  @Override
  public void settings(ByteBuffer pairs) throws Violation {
    guard.chatter();
    writer.settings(pairs, open.values());
  }

  @Override
  public void ping(long payload) {
    guard.chatter();
    writer.send(Frames.ping(Frames.ACK, payload));
  }

  @Override
  public void idle() {
    guard.chatter();
  }

  @Override
  public void sent(Http2Stream stream, int dataBytes) {
    guard.content();
    if (dataBytes > 0) client.unsent.sent(stream.id, dataBytes);
  }

  @Override
  public void answered(Http2Stream stream, boolean whole) {
    stream.answerEnded = true;
    if (!whole) reset(stream, Frames.INTERNAL_ERROR);
    else if (stream.requestEnded) close(stream);
    // The rest of the request is of no use.
    else if (draining || requireNonNull(stream.answer).isGrpc) reset(stream, Frames.NO_ERROR);
    // It is read and dropped all the same, since a reset costs the JDK's client its answer.
    else stream.answer = null;
  }

  private void take(Http2Stream stream, ByteBuffer bytes, boolean last) throws Violation {
    guard.arrived(stream, bytes.remaining());
    if (stream.inflow != null) {
      stream.inflow.add(bytes);
      return;
    }
    if (stream.firstBytes == null) {
      stream.firstBytes = new ByteStringBuilder();
      if (!last) arrived.add(stream);
    }
    Inflow.append(stream.firstBytes, bytes);
  }

  private void endRequest(Http2Stream stream) {
    stream.requestEnded = true;
    if (stream.inflow != null) stream.inflow.end();
    else arrived.add(stream);
    if (stream.answerEnded) close(stream);
  }

  private void dispatch(Http2Stream stream, Heads.Head head) {
    stream.head = null;
    Optional<Heads.Template> template =
        heads.template(head).filter(known -> mayHaveItsBody(stream, known.request().method()));
    if (template.isEmpty()) {
      reset(stream, Frames.PROTOCOL_ERROR);
      return;
    }
    HttpRequest request =
        template
            .get()
            .request()
            .addHeaders(head.headers)
            .withEntity(body(stream, template.get().type(), head.contentLength));
    HttpMethod method = request.method();
    var unused =
        doorway
            .serve(new Origin(client, stream.id, stream.abandoned).mark(request))
            .thenAccept(response -> conduit.loop().enter(() -> answer(stream, response, method)));
  }

  private static boolean mayHaveItsBody(Http2Stream stream, HttpMethod method) {
    return method.isEntityAccepted() || (stream.requestEnded && stream.firstBytes == null);
  }

  private RequestEntity body(Http2Stream stream, ContentType type, String contentLength) {
    ByteString first =
        stream.firstBytes == null ? ByteString.emptyByteString() : stream.firstBytes.result();
    stream.firstBytes = null;
    if (stream.requestEnded) {
      guard.read(stream, first.length());
      return HttpEntities.create(type, first);
    }
    guard.chargeForStreaming(stream);
    var inflow = new Inflow(bytes -> conduit.loop().execute(() -> taken(stream, bytes)));
    inflow.add(ByteBuffer.wrap(first.toArrayUnsafe()));
    stream.inflow = inflow;
    Long length = Longs.tryParse(contentLength);
    return length != null && length > 0
        ? HttpEntities.create(type, length, inflow.source())
        : HttpEntities.createChunked(type, inflow.source());
  }

  private void taken(Http2Stream stream, int bytes) {
    if (stream.closed) return;
    guard.read(stream, bytes);
    if (!stream.requestEnded) grant(stream);
  }

  /** In large steps, so that a stream of small messages does not get a frame for each. */
  private void grant(Http2Stream stream) {
    int free = Frames.FIRST_WINDOW - stream.window - stream.unreadBytes;
    if (free < Frames.FIRST_WINDOW / 4) return;
    stream.window += free;
    writer.send(Frames.windowUpdate(stream.id, free));
  }

  private void answer(Http2Stream stream, HttpResponse response, HttpMethod method) {
    // Even for a stream that has ended, since a body lets go of what it holds only by running.
    var answer =
        new Http2Answer(
            response,
            method.equals(HttpMethods.HEAD),
            doorway.system(),
            () -> conduit.loop().enter(() -> writer.wake(stream)));
    if (stream.closed) {
      answer.cancel();
      return;
    }
    stream.answer = answer;
    writer.wake(stream);
    if (!method.equals(HttpMethods.POST)) chargeForPage(stream, answer.bytes.length());
  }

  /** Pages are outside the limit on answers, so that the metrics can tell when it is reached. */
  private void chargeForPage(Http2Stream stream, int bytes) {
    try {
      guard.charge(stream, bytes);
    } catch (Violation violation) {
      breakOff(violation);
    }
  }

  private void reset(Http2Stream stream, int code) {
    writer.send(Frames.reset(stream.id, code));
    close(stream);
  }

  private void close(Http2Stream stream) {
    stream.closed = true;
    open.remove(stream.id);
    writer.forget(stream);
    client.unsent.ended(stream.id);
    if (stream.inflow != null) stream.inflow.breakOff();
    if (stream.answer != null) stream.answer.cancel();
    else if (!stream.answerEnded) stream.abandoned.complete(null);
    stream.answer = null;
    if (stream.inflow == null && (stream.answerEnded || stream.head != null)) guard.release(stream);
    else guard.releaseAfterItsTasks(stream);
    if (draining && open.isEmpty()) conduit.finish(LINGER);
  }

  private void closeAll() {
    List.copyOf(open.values()).forEach(this::close);
  }

  private void breakOff(Violation violation) {
    client.warnOfClosing(requireNonNull(violation.getMessage()));
    broken = true;
    closeAll();
    // A second GOAWAY may not name a later stream than the first did.
    if (!draining) writer.send(Frames.goAway(lastStream, violation.code));
    hangUp();
  }

  private void hangUp() {
    conduit.finish(LINGER);
    guard.giveUpAfter(LINGER.multipliedBy(2));
  }
}
