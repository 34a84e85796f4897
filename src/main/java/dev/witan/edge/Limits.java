package dev.witan.edge;

import com.google.common.primitives.Longs;
import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * How much of a member its clients may take. The costs were measured by heap histograms.
 *
 * @param requestBytes for requests, from their first byte until they are answered
 * @param answerBytes for answers, until the client has taken them
 * @param streamBytes for open streams and their watchers
 * @param callBytes for HTTP/2's own state of each open call, be it refused or not yet begun
 * @param unreadBytes for what has arrived over HTTP/2, until a handler reads it
 */
public record Limits(
    long requestBytes,
    long answerBytes,
    long streamBytes,
    long callBytes,
    long unreadBytes,
    int connections,
    int watchersPerConnection) {
  /** What an open stream and a watcher take besides their requests. */
  static final int BYTES_PER_STREAM = 32 << 10;

  static final int BYTES_PER_WATCHER = 640;

  static final int BYTES_PER_CALL = 4 << 10;

  /** A request of several frames is read by an actor of its own, even if only to drop it. */
  static final int BYTES_PER_STREAMED_CALL = 16 << 10;

  /** No message in a stream carries a value. */
  static final int STREAM_MESSAGE_BYTES = 32 << 10;

  /** A connection may hold a read and a write, and the state of TLS or of Pekko HTTP. */
  private static final int BYTES_PER_CONNECTION = 128 << 10;

  private static final int WATCHERS_PER_CONNECTION = 50_000;

  private static final int MAX_CONNECTIONS = 50_000;

  public static Limits of(long heapBytes) {
    // The journal stops the member if it cannot open a file.
    long files =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? unix.getMaxFileDescriptorCount() / 2
            : MAX_CONNECTIONS;
    return new Limits(
        heapBytes / 16,
        heapBytes / 6,
        heapBytes / 8,
        heapBytes / 5,
        heapBytes / 64,
        (int) Longs.min(heapBytes / 8 / BYTES_PER_CONNECTION, files, MAX_CONNECTIONS),
        WATCHERS_PER_CONNECTION);
  }
}
