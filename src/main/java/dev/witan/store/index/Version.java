package dev.witan.store.index;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.IndexEntry;

/**
 * One write to one key, without its value. It is also the whole history of a key that has no other,
 * which spares most keys two objects.
 */
public abstract sealed class Version implements KeyHistory {
  /** What a version counts towards the quota besides its key and value. */
  private static final int OVERHEAD_BYTES = 128;

  /** Shared by all versions of the key, and never modified. */
  public final byte[] key;

  public final long modRevision;

  private Version(byte[] key, long modRevision) {
    this.key = key;
    this.modRevision = modRevision;
  }

  public static final class Tombstone extends Version {
    public Tombstone(byte[] key, long revision) {
      super(key, revision);
    }
  }

  public static final class Put extends Version {
    private final long createRevision;
    private final long number;
    private final long lease;
    private final long valueId;
    private final int size;
    private final int checksum;

    public Put(
        byte[] key,
        long createRevision,
        long modRevision,
        long number,
        long lease,
        long valueId,
        int size,
        int checksum) {
      super(key, modRevision);
      this.createRevision = createRevision;
      this.number = number;
      this.lease = lease;
      this.valueId = valueId;
      this.size = size;
      this.checksum = checksum;
    }
  }

  public static Version of(byte[] key, IndexEntry entry) {
    return entry.getVersion() == 0
        ? new Tombstone(key, entry.getModRevision())
        : new Put(
            key,
            entry.getCreateRevision(),
            entry.getModRevision(),
            entry.getVersion(),
            entry.getLease(),
            entry.getValueId(),
            entry.getValueSize(),
            entry.getValueChecksum());
  }

  public boolean isTombstone() {
    return this instanceof Tombstone;
  }

  public long createRevision() {
    return this instanceof Put put ? put.createRevision : 0;
  }

  /** What etcd calls the version: 1 at the key's creation, and 0 for a deletion. */
  public long number() {
    return this instanceof Put put ? put.number : 0;
  }

  public long lease() {
    return this instanceof Put put ? put.lease : 0;
  }

  /** 0 if the value is empty. */
  public long valueId() {
    return this instanceof Put put ? put.valueId : 0;
  }

  public int size() {
    return this instanceof Put put ? put.size : 0;
  }

  public int checksum() {
    return this instanceof Put put ? put.checksum : 0;
  }

  public long bytes() {
    return (long) OVERHEAD_BYTES + key.length + size();
  }

  /** That of its {@link KeyValue}. Protobuf leaves out a field that is zero or empty. */
  public int encodedSize() {
    return bytesField(key.length)
        + numberField(createRevision())
        + numberField(modRevision)
        + numberField(number())
        + bytesField(size())
        + numberField(lease());
  }

  public KeyValue.Builder withoutValue() {
    return KeyValue.newBuilder()
        .setKey(UnsafeByteOperations.unsafeWrap(key))
        .setCreateRevision(createRevision())
        .setModRevision(modRevision)
        .setVersion(number())
        .setLease(lease());
  }

  public IndexEntry toEntry() {
    return IndexEntry.newBuilder()
        .setKey(UnsafeByteOperations.unsafeWrap(key))
        .setCreateRevision(createRevision())
        .setModRevision(modRevision)
        .setVersion(number())
        .setLease(lease())
        .setValueId(valueId())
        .setValueSize(size())
        .setValueChecksum(checksum())
        .build();
  }

  @Override
  public int length() {
    return 1;
  }

  @Override
  public Version get(int index) {
    return this;
  }

  @Override
  public Version latest() {
    return this;
  }

  @Override
  public KeyHistory append(Version next) {
    return new KeyHistory.Two(this, next);
  }

  private static int bytesField(int length) {
    return length == 0 ? 0 : 1 + CodedOutputStream.computeUInt32SizeNoTag(length) + length;
  }

  private static int numberField(long value) {
    return value == 0 ? 0 : 1 + CodedOutputStream.computeInt64SizeNoTag(value);
  }
}
