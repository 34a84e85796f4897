package dev.witan.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.wire.etcd.Event;

/**
 * One write to one key, as a watcher sees it. It keeps its whole view alive, so do not hold it
 * long.
 */
public final class KeyChange {
  private final State state;
  private final Version version;

  KeyChange(State state, Version version) {
    this.state = state;
    this.version = version;
  }

  public ByteString key() {
    return UnsafeByteOperations.unsafeWrap(version.key);
  }

  byte[] keyBytes() {
    return version.key;
  }

  public long revision() {
    return version.modRevision;
  }

  public boolean isDelete() {
    return version.isTombstone();
  }

  /** The previous value is left out for a creation, and where its revision is compacted. */
  public Event toEvent(boolean withPrevious) {
    var event =
        Event.newBuilder()
            .setType(isDelete() ? Event.EventType.DELETE : Event.EventType.PUT)
            .setKv(version.toKeyValue());
    if (withPrevious && version.version != 1 && revision() > state.compactRevision()) {
      Version previous = state.get(key(), revision() - 1);
      if (previous != null) event.setPrevKv(previous.toKeyValue());
    }
    return event.build();
  }
}
