package dev.witan.backup;

import com.google.protobuf.ByteString;
import dev.witan.memory.HeapShares;
import java.util.HashMap;
import java.util.Map;

/**
 * The few keys that a pass over etcd's history must remember. They weigh less than in a member's
 * index, so a member's heap always holds them.
 */
final class KeyRevisions {
  private static final int BYTES_PER_KEY = 120;

  private final Map<ByteString, Long> revisions = new HashMap<>();
  private final long maxBytes;
  private long bytes;

  KeyRevisions(HeapShares heap) {
    maxBytes = heap.of(HeapShares.Share.INDEX);
  }

  void put(ByteString key, long revision) {
    if (revisions.put(key, revision) == null) bytes += BYTES_PER_KEY + key.size();
    if (bytes > maxBytes)
      throw new BackupException(
              "The heap cannot hold the keys that etcd was compacting, or whose leases are gone. Compact etcd and save again once it is done, or %s."
                  .formatted(HeapShares.remedyFor(2 * bytes)))
          .unchecked();
  }

  void remove(ByteString key) {
    if (revisions.remove(key) != null) bytes -= BYTES_PER_KEY + key.size();
  }

  boolean has(ByteString key, long revision) {
    return revisions.getOrDefault(key, 0L) == revision;
  }

  int size() {
    return revisions.size();
  }
}
