package dev.witan.edge;

import com.google.common.primitives.Longs;
import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * How much of a member its clients may take. Together with the quota, the shares leave the heap
 * room for the log's tail and for the collector.
 *
 * @param requestBytes for requests, from their first byte until they are answered
 * @param answerBytes for answers, until the client has taken them
 * @param streamBytes for open streams and their watchers
 */
public record Limits(
    long requestBytes,
    long answerBytes,
    long streamBytes,
    int connections,
    int watchersPerConnection) {
  /** What an open stream and a watcher take besides their requests. */
  static final int BYTES_PER_STREAM = 16 << 10;

  static final int BYTES_PER_WATCHER = 512;

  /** No message in a stream carries a value. */
  static final int STREAM_MESSAGE_BYTES = 32 << 10;

  private static final int BYTES_PER_CONNECTION = 64 << 10;
  private static final int WATCHERS_PER_CONNECTION = 50_000;

  /** Below Pekko's own limit, at which callers would wait unanswered. */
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
        (int) Longs.min(heapBytes / 8 / BYTES_PER_CONNECTION, files, MAX_CONNECTIONS),
        WATCHERS_PER_CONNECTION);
  }
}
