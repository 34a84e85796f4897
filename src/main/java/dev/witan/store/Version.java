package dev.witan.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.wire.Ropes;
import dev.witan.wire.etcd.KeyValue;

/** One write to one key. Version 0 marks a deletion. */
final class Version {
  /** Roughly the heap that a version's objects take besides its key and value. */
  private static final int OVERHEAD_BYTES = 128;

  /** Shared by all versions of the key, and never modified. */
  final byte[] key;

  final ByteString value;
  final long createRevision;
  final long modRevision;
  final long version;
  final long lease;

  Version(
      byte[] key,
      ByteString value,
      long createRevision,
      long modRevision,
      long version,
      long lease) {
    this.key = key;
    this.value = Ropes.of(value);
    this.createRevision = createRevision;
    this.modRevision = modRevision;
    this.version = version;
    this.lease = lease;
  }

  static Version tombstone(byte[] key, long revision) {
    return new Version(key, ByteString.EMPTY, 0, revision, 0, 0);
  }

  boolean isTombstone() {
    return version == 0;
  }

  long bytes() {
    return (long) OVERHEAD_BYTES + key.length + value.size();
  }

  KeyValue toKeyValue() {
    return withoutValue().setValue(value).build();
  }

  KeyValue.Builder withoutValue() {
    return KeyValue.newBuilder()
        .setKey(UnsafeByteOperations.unsafeWrap(key))
        .setCreateRevision(createRevision)
        .setModRevision(modRevision)
        .setVersion(version)
        .setLease(lease);
  }
}
