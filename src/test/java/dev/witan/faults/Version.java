package dev.witan.faults;

import com.google.common.base.Ascii;
import dev.witan.wire.etcd.KeyValue;

/** A key as one revision left it. A deletion has version 0. */
record Version(String key, String value, long revision, long created, long version, long lease) {
  static Version of(KeyValue kv) {
    return new Version(
        kv.getKey().toStringUtf8(),
        kv.getValue().toStringUtf8(),
        kv.getModRevision(),
        kv.getCreateRevision(),
        kv.getVersion(),
        kv.getLease());
  }

  static Version deletion(String key, long revision) {
    return new Version(key, "", revision, 0, 0, 0);
  }

  boolean isDeletion() {
    return version == 0;
  }

  @Override
  public String toString() {
    return isDeletion()
        ? "%s deleted@%d".formatted(key, revision)
        : "%s=%s@%d(created %d, version %d, lease %x)"
            .formatted(key, Ascii.truncate(value, 40, "..."), revision, created, version, lease);
  }
}
