package dev.witan.edge.http;

import static com.google.common.base.Preconditions.checkState;

import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * A request's body, from the protocol that receives it to the one reader that takes it. The client
 * can send only a window's worth ahead of that reader. Only the connection's loop touches it.
 */
public final class RequestBody {
  /** What a client may send before it is granted more. */
  public static final int FIRST_WINDOW = 65_535;

  private static final int PIECES_PER_COPY = 256;

  /** The protocol's flow control. */
  public interface Window {
    /** The client may send as much again. */
    void consumed(int bytes);

    /** There is room for a body of this size, so the client need not wait for each piece. */
    default void widen(long bytes) {}
  }

  public interface Reader {
    void add(ByteString bytes);

    void end();

    /** The client has gone, or has been answered. */
    void breakOff();
  }

  public final Window window;

  private final ClientConnection connection;
  private final long declaredLength;
  private ByteString buffered = ByteString.emptyByteString();
  private @Nullable Reader reader;
  private int pieces;
  private boolean ended;
  private boolean broken;
  private long unreadBytes;

  /** The length is {@link Content#UNKNOWN_LENGTH} if the request does not tell it. */
  public RequestBody(ClientConnection connection, Window window, long declaredLength) {
    this.connection = connection;
    this.window = window;
    this.declaredLength = declaredLength;
  }

  public long declaredLength() {
    return declaredLength;
  }

  public boolean hasEnded() {
    return ended;
  }

  /** Whether it may go on for as long as the call does. */
  public boolean isOpenEnded() {
    return !ended && declaredLength == Content.UNKNOWN_LENGTH;
  }

  /** Until it has a reader. */
  public ByteString buffered() {
    return buffered;
  }

  public void add(ByteString bytes) {
    if (bytes.isEmpty() || broken) return;
    if (reader != null) reader.add(bytes);
    else buffered = append(buffered, bytes);
  }

  /** Many tiny pieces would take far more than their bytes. */
  public ByteString append(ByteString earlier, ByteString piece) {
    ByteString all = earlier.concat(piece);
    return ++pieces % PIECES_PER_COPY == 0 ? all.compact() : all;
  }

  public void end() {
    if (ended || broken) return;
    ended = true;
    if (reader != null) reader.end();
  }

  /** A request that arrived whole can still be read. */
  public void breakOff() {
    if (broken) return;
    broken = true;
    addUnread(-unreadBytes);
    if (reader != null && !ended) reader.breakOff();
  }

  /** Takes a body that has ended. */
  public ByteString takeWhole() {
    ByteString whole = buffered;
    buffered = ByteString.emptyByteString();
    return whole;
  }

  public void readWith(Reader only) {
    checkState(reader == null, "The body has a reader already");
    reader = only;
    ByteString first = takeWhole();
    if (first.nonEmpty()) only.add(first);
    if (ended) only.end();
    else if (broken) only.breakOff();
  }

  /** What is not wanted is read and dropped, since a client may not read before it has sent. */
  public void discardUnlessRead() {
    if (reader != null || ended) return;
    readWith(
        new Reader() {
          @Override
          public void add(ByteString bytes) {
            window.consumed(bytes.length());
          }

          @Override
          public void end() {}

          @Override
          public void breakOff() {}
        });
  }

  /** To be run once. What comes after the stream has cancelled is dropped. */
  public Source<ByteString, ?> source() {
    var stream =
        new RequestStream(this::addUnread, bytes -> connection.loop().execute(() -> taken(bytes)));
    readWith(stream);
    return Source.fromGraph(stream);
  }

  private void taken(int bytes) {
    if (broken) return;
    addUnread(-bytes);
    window.consumed(bytes);
  }

  private void addUnread(long bytes) {
    if (bytes == 0 || (broken && bytes > 0)) return;
    unreadBytes += bytes;
    if (bytes > 0) connection.unread.take(bytes);
    else connection.unread.giveBack(-bytes);
  }
}
