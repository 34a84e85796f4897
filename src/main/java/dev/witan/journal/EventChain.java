package dev.witan.journal;

import com.google.protobuf.CodedOutputStream;
import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalLong;
import java.util.zip.CRC32C;

/**
 * Encodes and verifies the journal's events, and knows which of them a snapshot makes needless.
 *
 * <p>An event is its checksum, its predecessor's checksum and a {@link LogWrite}. The checksum also
 * covers the event's number and the directory's incarnation, so it holds in one place only.
 */
final class EventChain {
  private static final int HEADER = 2 * Integer.BYTES;

  /**
   * Past so many, one peak stands for a run of events, or a journal of tiny ones would fill the
   * heap.
   */
  private static final int EXACT_PEAKS = 4096;

  private static final int EVENTS_PER_PEAK = 256;

  /** An event that reaches a higher log index than any retained before it. */
  private record Peak(long number, long index) {}

  private final long incarnation;
  private final Deque<Peak> peaks = new ArrayDeque<>();
  private boolean linked;
  private long last;
  private int lastChecksum;

  EventChain(long incarnation, long first) {
    this.incarnation = incarnation;
    this.last = first - 1;
  }

  long last() {
    return last;
  }

  byte[] append(LogWrite write) throws IOException {
    byte[] event = new byte[HEADER + write.getSerializedSize()];
    write.writeTo(CodedOutputStream.newInstance(event, HEADER, event.length - HEADER));
    ByteBuffer header = ByteBuffer.wrap(event).putInt(Integer.BYTES, lastChecksum);
    int checksum = checksum(last + 1, event);
    header.putInt(0, checksum);
    advance(write, checksum);
    return event;
  }

  LogWrite replay(long number, byte[] event) throws IOException {
    if (number != last + 1) {
      throw new IOException("event " + (last + 1) + " is missing");
    }
    ByteBuffer bytes = ByteBuffer.wrap(event);
    if (event.length < HEADER || bytes.getInt() != checksum(number, event)) {
      throw new IOException("event " + number + " fails its checksum");
    }
    int predecessor = bytes.getInt();
    if (linked && predecessor != lastChecksum) {
      throw new IOException("event " + number + " does not follow from the one before it");
    }
    LogWrite write = LogWrite.parseFrom(bytes);
    advance(write, bytes.getInt(0));
    return write;
  }

  void requireThrough(long number) throws IOException {
    if (last < number) throw new IOException("event " + (last + 1) + " is missing");
  }

  /** The oldest event still needed, given a snapshot. The last has the term and vote, and stays. */
  long release(long index) {
    while (!peaks.isEmpty() && peaks.getFirst().index() <= index) {
      peaks.removeFirst();
    }
    return peaks.isEmpty() ? last : peaks.getFirst().number();
  }

  /** No earlier event holds the entry, if any that is retained does. */
  OptionalLong firstReaching(long index) {
    return peaks.stream().filter(peak -> peak.index() >= index).mapToLong(Peak::number).findFirst();
  }

  private void advance(LogWrite write, int checksum) {
    last++;
    lastChecksum = checksum;
    linked = true;
    int count = write.getEntriesCount();
    long reach =
        count == 0 ? write.getRestartAfter().getIndex() : write.getEntries(count - 1).getIndex();
    if (peaks.isEmpty() || reach > peaks.getLast().index()) {
      boolean joins =
          peaks.size() > EXACT_PEAKS && last - peaks.getLast().number() < EVENTS_PER_PEAK;
      peaks.addLast(new Peak(joins ? peaks.removeLast().number() : last, reach));
    }
  }

  private int checksum(long number, byte[] event) {
    CRC32C checksum = new CRC32C();
    checksum.update(ByteBuffer.allocate(16).putLong(incarnation).putLong(number).array());
    checksum.update(event, Integer.BYTES, event.length - Integer.BYTES);
    return (int) checksum.getValue();
  }
}
