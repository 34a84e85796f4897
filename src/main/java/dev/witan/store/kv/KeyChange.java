package dev.witan.store.kv;

import dev.witan.store.index.KeyHistory;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.Event;
import org.jspecify.annotations.Nullable;

/**
 * One write to one key, as a watcher sees it. It keeps its whole view alive, so do not hold it
 * long.
 */
public record KeyChange(StoreView state, Version version) {
  public byte[] keyBytes() {
    return version.key;
  }

  public long revision() {
    return version.modRevision;
  }

  public boolean isDelete() {
    return version.isTombstone();
  }

  /** The size of its event. */
  public long eventBytes(boolean withPrevious) {
    return toPart(withPrevious).size();
  }

  /** Null if it would take a read of the disk. */
  public @Nullable Event cachedEvent(boolean withPrevious) {
    return toPart(withPrevious).toMessage(state.values()::cached);
  }

  /** The previous value is left out for a creation, and where its revision is compacted. */
  AnswerPart.Change toPart(boolean withPrevious) {
    boolean hasPrevious =
        withPrevious && version.number() != 1 && revision() > state.compactRevision();
    KeyHistory history = hasPrevious ? state.keys().get(version.key) : null;
    return new AnswerPart.Change(version, history == null ? null : history.at(revision() - 1));
  }

  public boolean isIn(KeyRange range) {
    return range.contains(keyBytes());
  }
}
