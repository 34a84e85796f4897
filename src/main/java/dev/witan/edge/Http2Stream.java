package dev.witan.edge;

import java.util.concurrent.CompletableFuture;
import org.apache.pekko.util.ByteStringBuilder;
import org.jspecify.annotations.Nullable;

/** The state of one call on an HTTP/2 connection. Only the connection's loop touches it. */
final class Http2Stream {
  final int id;
  final CompletableFuture<Void> abandoned = new CompletableFuture<>();

  /** Until the request is handed to its handler. */
  Heads.@Nullable Head head;

  @Nullable ByteStringBuilder firstBytes;

  /** From then on, if the body had not ended. */
  @Nullable Inflow inflow;

  boolean requestEnded;
  boolean answerEnded;
  boolean closed;

  /** What the client may yet send. */
  int window = Frames.FIRST_WINDOW;

  /** What the stream has drawn on the limits of calls, and of unread bytes. */
  int stateBytes;

  int unreadBytes;

  @Nullable Http2Answer answer;

  /** What the client has granted, less what we have sent, on top of the first window. */
  long credit;

  Http2Stream(int id, Heads.Head head) {
    this.id = id;
    this.head = head;
  }
}
