package dev.witan.edge;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What Pekko holds for one HTTP/2 connection before any other limit sees it: each stream's state,
 * and the bytes of requests that no handler has read. Pekko bounds both for each stream alone.
 */
final class Unread {
  /** One byte of a header block can name a whole header. Their number is checked only later. */
  private static final int HEADER_WEIGHT = 32;

  /** Pekko holds no more for a stream, so padding, which nobody reads, cannot add up. */
  private static final int WINDOW_BYTES = 64 << 10;

  private static final class Entry {
    long state;
    long bytes;
    int headerBytes;
    boolean streamed;
    boolean handled;
    boolean requestEnded;
    boolean answerBegun;
    boolean answerEnded;
  }

  private final Crowd crowd;
  private final Map<Integer, Entry> open = new HashMap<>();
  private long state;
  private long bytes;

  Unread(Crowd crowd) {
    this.crowd = crowd;
  }

  synchronized void opened(int stream) {
    open.put(stream, new Entry());
  }

  synchronized void headers(int stream, int blockBytes) {
    Entry entry = open.get(stream);
    if (entry == null || entry.handled) return;
    entry.headerBytes = blockBytes;
    set(entry, entry.bytes);
  }

  synchronized void arrived(int stream, int length, boolean last) {
    Entry entry = open.get(stream);
    if (entry == null) return;

    entry.streamed |= !last;
    set(entry, Math.min(entry.bytes + length, WINDOW_BYTES));
  }

  /** The stream has reached its handler, which has taken this much more of the request. */
  synchronized void read(int stream, int length) {
    Entry entry = open.get(stream);
    if (entry == null) return;

    entry.handled = true;
    set(entry, Math.max(0, entry.bytes - length));
  }

  synchronized void requestEnded(int stream) {
    Entry entry = open.get(stream);
    if (entry == null) return;
    entry.requestEnded = true;
    if (entry.answerEnded) close(stream);
  }

  synchronized void answerBegun(int stream) {
    Entry entry = open.get(stream);
    if (entry != null) entry.answerBegun = true;
  }

  /** The streams that are being answered, such as watches and waits for a lock. */
  synchronized int lasting() {
    return (int) open.values().stream().filter(entry -> entry.answerBegun).count();
  }

  synchronized void answerEnded(int stream) {
    Entry entry = open.get(stream);
    if (entry == null) return;
    entry.answerEnded = true;
    if (entry.requestEnded) close(stream);
  }

  /** Returns whether the stream had yet to reach its handler. */
  synchronized boolean close(int stream) {
    Entry entry = open.remove(stream);
    if (entry == null) return false;
    set(entry, 0, 0);
    return !entry.handled;
  }

  synchronized void closeAll() {
    List.copyOf(open.keySet()).forEach(this::close);
  }

  synchronized boolean hasTooManyCalls() {
    return crowd.isOverShare(crowd.calls, state);
  }

  synchronized boolean hasTooManyBytes() {
    return crowd.isOverShare(crowd.unread, bytes);
  }

  private void set(Entry entry, long newBytes) {
    long headers = (long) entry.headerBytes * (entry.handled ? 1 : HEADER_WEIGHT);
    set(
        entry,
        headers + (entry.streamed ? Limits.BYTES_PER_STREAMED_CALL : Limits.BYTES_PER_CALL),
        newBytes);
  }

  private void set(Entry entry, long newState, long newBytes) {
    if (newState != entry.state) crowd.calls.take(newState - entry.state);
    if (newBytes != entry.bytes) crowd.unread.take(newBytes - entry.bytes);
    state += newState - entry.state;
    bytes += newBytes - entry.bytes;
    entry.state = newState;
    entry.bytes = newBytes;
  }
}
