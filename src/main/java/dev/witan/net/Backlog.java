package dev.witan.net;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/** Bytes that wait for room in a write. */
public final class Backlog {
  private final Queue<ByteBuffer> pieces = new ArrayDeque<>();
  private long bytes;

  /** Keeps the array. */
  public void add(byte[] piece) {
    pieces.add(ByteBuffer.wrap(piece));
    bytes += piece.length;
  }

  /** Copies what remains of the buffer. */
  public void addRest(ByteBuffer buffer) {
    if (!buffer.hasRemaining()) return;
    byte[] rest = new byte[buffer.remaining()];
    buffer.get(rest);
    add(rest);
  }

  public long bytes() {
    return bytes;
  }

  /** Moves what fits, and tells whether that was all. */
  public boolean drainTo(ByteBuffer room) {
    for (ByteBuffer piece; (piece = pieces.peek()) != null; pieces.remove()) {
      bytes -= move(piece, room);
      if (piece.hasRemaining()) return false;
    }
    return true;
  }

  /** Moves as much as one has and the other takes, and returns the count. */
  public static int move(ByteBuffer from, ByteBuffer to) {
    int count = Math.min(from.remaining(), to.remaining());
    to.put(from.array(), from.arrayOffset() + from.position(), count);
    from.position(from.position() + count);
    return count;
  }
}
