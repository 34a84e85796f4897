package dev.witan.raft;

import dev.witan.raft.log.LogFold;
import dev.witan.raft.log.RaftLog;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import java.util.ArrayList;
import java.util.List;

/**
 * Gathers, from a journal's writes, the committed entries that an {@link Effect.ReadLog} asks for.
 */
public final class LogWindow {
  private final Effect.ReadLog request;
  private final LogFold log = new LogFold();
  private final List<Entry> entries = new ArrayList<>();
  private long bytes;

  public LogWindow(Effect.ReadLog request) {
    this.request = request;
  }

  /** Takes the next write, and tells whether more are wanted. */
  public boolean add(LogWrite write) {
    log.add(write);
    long next = request.after() + entries.size();
    if (log.lacks(next)) return false;
    for (Entry entry : log.committedFrom(next)) {
      // The first only gives the term that the rest follow.
      if (!entries.isEmpty()) bytes += RaftLog.weightOf(entry);
      if (bytes > request.maxBytes() && entries.size() > 1) return false;
      entries.add(entry);
    }
    log.forgetBefore(request.after() + entries.size());
    return true;
  }

  public List<Entry> entries() {
    return List.copyOf(entries);
  }
}
