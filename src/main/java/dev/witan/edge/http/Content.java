package dev.witan.edge.http;

import java.util.Map;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** The body of a response: a length, and a source of bytes that is pulled as the socket drains. */
public interface Content {
  long UNKNOWN_LENGTH = -1;

  Content EMPTY = of(ByteString.emptyByteString(), Map.of());

  /** What follows the bytes that were taken last. */
  enum Next {
    MORE,
    /** Nothing for now. The cursor tells when that changes. */
    LATER,
    END,
    FAILURE
  }

  /** Only the connection's loop calls it. */
  interface Cursor {
    /** Up to this many bytes, which may be 0, without blocking. */
    ByteString take(int most);

    Next next();

    /** What HTTP/2 sends after the end, if anything. */
    Map<String, String> trailers();

    /** Lets go of what it holds, whether or not all was taken. */
    void close();
  }

  long length();

  /**
   * It is opened even if nobody will read it, and then closed, so that it can let go of what it
   * holds. {@code onReady} is called on any thread, when bytes that were to come later have.
   */
  Cursor open(Runnable onReady);

  static Content of(ByteString bytes, Map<String, String> trailers) {
    return new Whole(bytes, trailers);
  }

  /** The trailers are asked for once the source has completed. */
  static Content streamed(
      Source<ByteString, ?> source, Supplier<Map<String, String>> trailers, ActorSystem<?> system) {
    return new Content() {
      @Override
      public long length() {
        return UNKNOWN_LENGTH;
      }

      @Override
      public Cursor open(Runnable onReady) {
        var stream = new ResponseStream(onReady, trailers);
        source.runWith(Sink.fromGraph(stream), system);
        return stream;
      }
    };
  }

  /** Bytes that are all there. */
  record Whole(ByteString bytes, Map<String, String> trailers) implements Content {
    @Override
    public long length() {
      return bytes.length();
    }

    @Override
    public Cursor open(Runnable onReady) {
      return new WholeCursor(bytes, trailers);
    }
  }

  /** It keeps only what is left, so that a large answer is freed as it is sent. */
  final class WholeCursor implements Cursor {
    private final Map<String, String> trailers;
    private ByteString rest;

    private WholeCursor(ByteString bytes, Map<String, String> trailers) {
      this.trailers = trailers;
      rest = bytes;
    }

    @Override
    public ByteString take(int most) {
      ByteString taken = rest.take(most);
      rest = rest.drop(most);
      return taken;
    }

    @Override
    public Next next() {
      return rest.isEmpty() ? Next.END : Next.MORE;
    }

    @Override
    public Map<String, String> trailers() {
      return trailers;
    }

    @Override
    public void close() {
      rest = ByteString.emptyByteString();
    }
  }
}
