package dev.witan.journal;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A stream cut into blocks, each a checksum, a length and that many bytes. A checksum covers the
 * one before it, so blocks cannot be lost or swapped, and an empty block marks the end.
 */
final class Blocks {
  static final int SIZE = 64 << 10;
  private static final int HEADER = 2 * Integer.BYTES;

  /** Seeds the chain, so that no other kind of stream passes: "WSN1". */
  private static final int FORMAT = 0x57534e31;

  private Blocks() {}

  private static int checksum(int previous, byte[] block, int end) {
    CRC32C checksum = new CRC32C();
    checksum.update(ByteBuffer.allocate(Integer.BYTES).putInt(previous).array());
    checksum.update(block, Integer.BYTES, end - Integer.BYTES);
    return (int) checksum.getValue();
  }

  /** Flushing and closing do nothing; only {@link #finish} ends the stream. */
  static final class Output extends OutputStream {
    private final OutputStream out;
    private final ByteBuffer block = ByteBuffer.allocate(HEADER + SIZE).position(HEADER);
    private int previous = FORMAT;

    Output(OutputStream out) {
      this.out = out;
    }

    @Override
    public void write(int b) throws IOException {
      if (!block.hasRemaining()) {
        emit();
      }
      block.put((byte) b);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int done = 0; done < length; ) {
        if (!block.hasRemaining()) {
          emit();
        }
        int count = Math.min(length - done, block.remaining());
        block.put(bytes, offset + done, count);
        done += count;
      }
    }

    void finish() throws IOException {
      if (block.position() > HEADER) {
        emit();
      }
      emit();
      out.flush();
    }

    private void emit() throws IOException {
      int end = block.position();
      block.putInt(Integer.BYTES, end - HEADER);
      previous = checksum(previous, block.array(), end);
      out.write(block.putInt(0, previous).array(), 0, end);
      block.position(HEADER);
    }
  }

  /** Yields only verified bytes, and reads nothing beyond the end mark. Closing does nothing. */
  static final class Input extends InputStream {
    private final InputStream in;

    private final ByteBuffer block = ByteBuffer.allocate(HEADER + SIZE).limit(0);
    private int previous = FORMAT;
    private long offset;
    private boolean ended;
    private @Nullable IOException failure;

    Input(InputStream in) {
      this.in = in;
    }

    @Override
    public int read() throws IOException {
      return fill() ? block.get() & 0xff : -1;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      if (length == 0) {
        return 0;
      }
      if (!fill()) {
        return -1;
      }
      int count = Math.min(length, block.remaining());
      block.get(bytes, offset, count);
      return count;
    }

    /** Verifies whatever has not been read, through the end mark. */
    void finish() throws IOException {
      while (fill()) {
        block.limit(0);
      }
    }

    private boolean fill() throws IOException {
      // A reader that swallows the exception must not be able to read on past the damage.
      if (failure != null) {
        throw failure;
      }
      if (!block.hasRemaining() && !ended) {
        try {
          next();
        } catch (IOException e) {
          failure = e;
          throw e;
        }
      }
      return block.hasRemaining();
    }

    private void next() throws IOException {
      readFully(0, HEADER);
      int length = block.clear().getInt(Integer.BYTES);
      if (length < 0 || length > SIZE) {
        throw new IOException("the block at byte " + offset + " has an impossible length");
      }
      readFully(HEADER, length);
      int end = HEADER + length;
      previous = checksum(previous, block.array(), end);
      if (previous != block.getInt(0)) {
        throw new IOException("the block at byte " + offset + " fails its checksum");
      }

      block.limit(end).position(HEADER);
      offset += end;
      ended = length == 0;
    }

    private void readFully(int at, int length) throws IOException {
      if (in.readNBytes(block.array(), at, length) < length) {
        throw new EOFException("it is cut short in the block at byte " + offset);
      }
    }
  }
}
