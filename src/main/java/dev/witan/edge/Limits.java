package dev.witan.edge;

import com.sun.management.UnixOperatingSystemMXBean;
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
  static final int BYTES_PER_STREAM = 32 << 10;

  static final int BYTES_PER_WATCHER = 640;

  static final int BYTES_PER_CALL = 4 << 10;

  /** A request that comes in several reads may be read by an actor of its own. */
  static final int BYTES_PER_STREAMED_CALL = 16 << 10;

  /** No message in a stream carries a value. */
  static final int STREAM_MESSAGE_BYTES = 32 << 10;

  /** An idle connection takes a small part of this, with TLS too. */
  private static final int HEAP_PER_CONNECTION = 64 << 10;

  /** What the member takes in at once. More would only wait there, and not in turns. */
  private static final long MAX_REQUEST_BYTES = 32 << 20;

  private static final int WATCHERS_PER_CONNECTION = 50_000;

  private static final int MAX_CONNECTIONS = 50_000;
  private static final int RESERVED_FILES = 4096;

  /** With 0 for the connections, the heap decides. */
  public static Limits of(long heapBytes, int connections) {
    long wanted =
        connections > 0 ? connections : Math.min(heapBytes / HEAP_PER_CONNECTION, MAX_CONNECTIONS);
    // The journal stops the member if it cannot open a file.
    long files =
        ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
            ? Math.max(
                unix.getMaxFileDescriptorCount() / 2,
                unix.getMaxFileDescriptorCount() - RESERVED_FILES)
            : wanted;
    return new Limits(
        Math.min(heapBytes / 16, MAX_REQUEST_BYTES),
        heapBytes / 6,
        heapBytes / 8,
        heapBytes / 5,
        heapBytes / 64,
        (int) Math.min(wanted, files),
        WATCHERS_PER_CONNECTION);
  }
}
