package dev.witan.edge.http1;

import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Content;
import dev.witan.edge.limits.UnsentBytes;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import java.io.EOFException;
import java.util.List;
import java.util.function.Function;
import org.apache.pekko.util.ByteString;

/** Pulls the one answer that an HTTP/1.1 connection has under way, as its socket drains. */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
final class Http1Answer {
  private final ClientConnection client;
  private final Channel channel;
  private final Content.Cursor cursor;
  private final int pieceBytes;
  private final Function<ByteString, List<?>> framing;
  private final Runnable onEnd;
  private boolean pullDue;
  private boolean over;

  /**
   * @param framing makes Netty's messages of a piece
   * @param onEnd is called once all is written, before the last flush
   */
  Http1Answer(
      ClientConnection client,
      Content content,
      int pieceBytes,
      Function<ByteString, List<?>> framing,
      Runnable onEnd) {
    this.client = client;
    this.pieceBytes = pieceBytes;
    this.framing = framing;
    this.onEnd = onEnd;
    channel = client.socket.channel();
    cursor = content.open(() -> client.loop().enter(this::pullLater));
  }

  void pullLater() {
    if (pullDue || over) return;
    pullDue = true;
    client.loop().flushLater(this::pull);
  }

  void cancel() {
    over = true;
    cursor.close();
  }

  private void pull() {
    pullDue = false;
    if (over) return;
    Content.Next next = Content.Next.MORE;
    while (next == Content.Next.MORE && channel.isWritable()) {
      write(cursor.take(pieceBytes));
      next = cursor.next();
    }
    if (next == Content.Next.END) {
      cancel();
      onEnd.run();
    }
    channel.flush();
    // A client could take an orderly close for the end of the answer.
    if (next == Content.Next.FAILURE) client.socket.abort(new EOFException("an answer failed"));
  }

  private void write(ByteString bytes) {
    if (bytes.isEmpty()) return;
    ChannelFuture written = channel.newSucceededFuture();
    for (Object message : framing.apply(bytes)) written = channel.write(message);
    int length = bytes.length();
    written.addListener(done -> client.unsent.sent(UnsentBytes.ONLY_STREAM, length));
  }
}
