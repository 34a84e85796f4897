package dev.witan.edge.limits;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.witan.memory.HeapShares;
import dev.witan.memory.HeapShares.Share;
import java.lang.management.ManagementFactory;

/**
 * How much of a member its clients may take. The costs were measured by heap histograms.
 *
 * @param requestBytes for requests, from their first byte until they are answered
 * @param answerBytes for answers, until the client has taken them
 * @param streamBytes for open streams and their watchers
 * @param callBytes for HTTP/2's own state of each open call, be it refused or not yet begun
 * @param unreadBytes for what has arrived on a stream, until its handler reads it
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
  public static final int BYTES_PER_STREAM = 32 << 10;

  public static final int BYTES_PER_WATCHER = 640;

  public static final int BYTES_PER_CALL = 4 << 10;

  /** A request that comes in several reads may be read by an actor of its own. */
  public static final int BYTES_PER_STREAMED_CALL = 16 << 10;

  /** No message in a stream carries a value. */
  public static final int STREAM_MESSAGE_BYTES = 32 << 10;

  /** What an idle connection takes. */
  private static final int BYTES_PER_CONNECTION = 5 << 10;

  private static final int WATCHERS_PER_CONNECTION = 50_000;

  private static final int MAX_CONNECTIONS = 50_000;
  private static final int RESERVED_FILES = 4096;

  /** With etcd's slack, so that a write just over the limit gets the error that clients know. */
  public static int maxMessageBytes(int maxRequestBytes) {
    return maxRequestBytes + (512 << 10);
  }

  /** With 0 for the connections, the heap decides. */
  public static Limits of(HeapShares heap, int connections) {
    long wanted =
        connections > 0
            ? connections
            : Math.min(heap.of(Share.CONNECTIONS) / BYTES_PER_CONNECTION, MAX_CONNECTIONS);
    // The journal stops the member if it cannot open a file.
    long files =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? Math.max(
                unix.getMaxFileDescriptorCount() / 2,
                unix.getMaxFileDescriptorCount() - RESERVED_FILES)
            : wanted;
    return new Limits(
        heap.of(Share.REQUESTS),
        heap.of(Share.ANSWERS),
        heap.of(Share.STREAMS),
        heap.of(Share.CALLS),
        heap.of(Share.UNREAD),
        (int) Math.min(wanted, files),
        WATCHERS_PER_CONNECTION);
  }
}
