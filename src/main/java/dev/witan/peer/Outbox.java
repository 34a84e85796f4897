package dev.witan.peer;

import dev.witan.peer.Transport.Lane;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/** The frames that wait for one connection. Any thread offers; one at a time takes. */
final class Outbox {
  /** A control frame waits behind two such writes at most, and the kernel's buffer. */
  static final int WRITE_BYTES = 64 << 10;

  static final long CONTROL_BYTES = 16L << 20;
  static final long BULK_BYTES = 64L << 20;

  /** What a frame costs on the heap beyond its bytes, so that tiny ones are bounded too. */
  private static final int OVERHEAD_BYTES = 128;

  private record Waiting(Queue<Frame> frames, AtomicLong bytes, long limit) {
    Waiting(long limit) {
      this(new ConcurrentLinkedQueue<>(), new AtomicLong(), limit);
    }

    boolean offer(Frame frame) {
      long cost = (long) frame.size() + OVERHEAD_BYTES;
      // Judged by what waits already, so that an empty lane takes a frame of any size.
      if (bytes.getAndAdd(cost) < limit) return frames.add(frame);
      bytes.addAndGet(-cost);
      return false;
    }

    /** Adds to a write that holds {@code size} bytes, and returns its new size. */
    int drainTo(List<Frame> write, int size) {
      int total = size;
      while (total < WRITE_BYTES) {
        Frame frame = frames.poll();
        if (frame == null) break;
        write.add(frame);
        total += frame.size();
        bytes.addAndGet(-((long) frame.size() + OVERHEAD_BYTES));
      }
      return total;
    }
  }

  // Bounded apart, so that a full bulk lane never costs a heartbeat.
  private final Waiting control = new Waiting(CONTROL_BYTES);
  private final Waiting bulk = new Waiting(BULK_BYTES);

  /** Returns false if the lane is full. */
  boolean offer(Frame frame, Lane lane) {
    return (lane == Lane.CONTROL ? control : bulk).offer(frame);
  }

  boolean isEmpty() {
    return control.frames.isEmpty() && bulk.frames.isEmpty();
  }

  /** Encodes the next write, control frames first. */
  byte[] take() throws IOException {
    List<Frame> write = new ArrayList<>();
    byte[] bytes = new byte[bulk.drainTo(write, control.drainTo(write, 0))];
    int offset = 0;
    for (Frame frame : write) offset = frame.writeTo(bytes, offset);
    return bytes;
  }

  void clear() {
    control.frames.clear();
    bulk.frames.clear();
  }
}
