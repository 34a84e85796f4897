package dev.witan.backup;

import dev.witan.store.etcd.EtcdFile;
import dev.witan.store.kv.StoreRecords;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.StoreRecord;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Map;

/**
 * What Witan saved beside etcd's buckets. etcd carries it along unread, so it counts only while
 * those still have the revision, users and leases that it names.
 */
final class OwnBucket {
  private final Bolt file;

  OwnBucket(Bolt file) {
    this.file = file;
  }

  boolean exists() {
    return file.buckets().contains(EtcdFile.OWN_BUCKET);
  }

  /**
   * @param current whether etcd's buckets have not changed since, but for compaction
   * @param hasData whether it holds anything that those do not stand in for
   */
  record Stamp(long revision, boolean current, boolean hasData) {}

  /** Reads only the first records. */
  Stamp compareWith(StoreRecord.Start etcd, Map<Long, Lease> leases) throws IOException {
    InputStream in = open();
    StoreRecord.Start own = StoreRecords.next(in).getStart();
    boolean current =
        own.getRevision() == etcd.getRevision()
            && Math.max(1, own.getAccess().getRevision()) == etcd.getAccess().getRevision()
            && own.getAccess().getEnabled() == etcd.getAccess().getEnabled();
    int count = 0;
    StoreRecord record = StoreRecords.next(in);
    for (; record.hasLease(); record = StoreRecords.next(in), count++) {
      Lease same = leases.get(record.getLease().getId());
      current &= same != null && same.getTtl() == record.getLease().getTtl();
    }
    return new Stamp(own.getRevision(), current && count == leases.size(), !record.hasEnd());
  }

  /** With the keys in their place, before the rows. */
  void copyTo(StoreRecords.Sink sink, long compactRevision, StoreRecords.Origin keys)
      throws IOException {
    boolean[] keysDue = {true};
    StoreRecords.read(
        open(),
        record -> {
          if (keysDue[0] && (record.hasRow() || record.hasEnd())) {
            keysDue[0] = false;
            keys.copyTo(sink);
          }
          sink.accept(
              record.hasStart()
                  ? StoreRecord.newBuilder()
                      .setStart(record.getStart().toBuilder().setCompactRevision(compactRevision))
                      .build()
                  : record);
        });
  }

  private InputStream open() throws IOException {
    Bolt.Cursor pieces = file.cursor(EtcdFile.OWN_BUCKET);
    return new InputStream() {
      private ByteBuffer piece = ByteBuffer.allocate(0);

      @Override
      public int read() throws IOException {
        return hasMore() ? Byte.toUnsignedInt(piece.get()) : -1;
      }

      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        if (length == 0) return 0;
        if (!hasMore()) return -1;
        int taken = Math.min(length, piece.remaining());
        piece.get(into, offset, taken);
        return taken;
      }

      private boolean hasMore() throws IOException {
        for (Bolt.Entry next; !piece.hasRemaining() && (next = pieces.next()) != null; )
          piece = next.value();
        return piece.hasRemaining();
      }
    };
  }
}
