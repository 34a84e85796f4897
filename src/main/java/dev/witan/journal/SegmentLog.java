package dev.witan.journal;

import com.google.common.primitives.Longs;
import com.google.protobuf.CodedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * Reads a segment's events from LevelDB's log file, in the format of its {@code log_format.md}.
 * Opening the database would rewrite the log as a table, which is slow, and delete what it could
 * not read.
 */
final class SegmentLog {
  private static final int BLOCK_BYTES = 32 << 10;

  /** A piece starts with its checksum, its length and its type. */
  private static final int HEADER_BYTES = 7;

  private static final int WHOLE = 1;
  private static final int FIRST = 2;
  private static final int LAST = 4;
  private static final int CHECKSUM_MASK = 0xa282ead8;
  private static final int PUT = 1;

  /** Returns whether to go on. */
  @FunctionalInterface
  interface Events {
    boolean accept(long number, byte[] event) throws IOException;
  }

  private final Events events;
  private boolean wanted = true;
  private final ByteArrayOutputStream record = new ByteArrayOutputStream();
  private boolean inRecord;

  private SegmentLog(Events events) {
    this.events = events;
  }

  /**
   * Reads on past damage, so that the {@link EventChain} sees a gap and not a torn end. False if it
   * was told to stop.
   */
  static boolean read(Path file, Events events) throws IOException {
    var log = new SegmentLog(events);
    byte[] block = new byte[BLOCK_BYTES];
    try (InputStream in = Files.newInputStream(file)) {
      for (int length; log.wanted && (length = in.readNBytes(block, 0, BLOCK_BYTES)) > 0; )
        log.readBlock(block, length);
    }
    return log.wanted;
  }

  private void readBlock(byte[] bytes, int size) throws IOException {
    ByteBuffer block = ByteBuffer.wrap(bytes, 0, size).order(ByteOrder.LITTLE_ENDIAN);
    while (wanted && block.remaining() >= HEADER_BYTES) {
      int checksum = block.getInt();
      int length = Short.toUnsignedInt(block.getShort());
      int type = block.get();
      int start = block.position();
      block.position(Math.min(start + length, block.limit()));
      if (start + length > block.limit() || checksum != checksum(bytes, start, length)) {
        // So it is with the zeros at the end too.
        inRecord = false;
        continue;
      }
      if (type == WHOLE || type == FIRST) {
        record.reset();
        inRecord = true;
      }
      if (!inRecord) continue;
      record.write(bytes, start, length);
      if (type == WHOLE || type == LAST) {
        inRecord = false;
        readBatch(CodedInputStream.newInstance(record.toByteArray()));
      }
    }
  }

  /** A sequence number of LevelDB's own, a count, and the one put that each write holds. */
  private void readBatch(CodedInputStream batch) throws IOException {
    batch.skipRawBytes(Long.BYTES);
    if (batch.readFixed32() != 1 || batch.readRawByte() != PUT || batch.readUInt32() != Long.BYTES)
      throw new IOException("a segment holds a write that is not an event");
    long number = Longs.fromByteArray(batch.readRawBytes(Long.BYTES));
    wanted = events.accept(number, batch.readByteArray());
  }

  /** It covers the type as well, which comes just before. */
  private static int checksum(byte[] block, int start, int length) {
    var checksum = new CRC32C();
    checksum.update(block, start - 1, length + 1);
    return Integer.rotateRight((int) checksum.getValue(), 15) + CHECKSUM_MASK;
  }
}
