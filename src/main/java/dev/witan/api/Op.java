package dev.witan.api;

import org.apache.pekko.util.ByteString;

/** One step of a {@link Transaction}, which is itself one. */
public sealed interface Op permits Op.Put, Op.Delete, Read, Transaction {
  /** The lease is 0 for none. */
  record Put(ByteString key, ByteString value, long lease) implements Op {
    public Put withLease(long id) {
      return new Put(key, value, id);
    }
  }

  record Delete(Keys keys) implements Op {}

  static Put put(String key, String value) {
    return put(ByteString.fromString(key), ByteString.fromString(value));
  }

  static Put put(ByteString key, ByteString value) {
    return new Put(key, value, 0);
  }

  static Delete delete(String key) {
    return new Delete(Keys.of(key));
  }

  static Read get(String key) {
    return Read.of(Keys.of(key));
  }
}
