package dev.witan.api;

import org.apache.pekko.util.ByteString;

/** What a {@link Transaction} tests. It must hold for every key in the range. */
public sealed interface Condition {
  /** The key's own, against the one given. */
  enum Relation {
    EQUAL,
    NOT_EQUAL,
    LESS,
    GREATER
  }

  /** Each is 0 for a key that does not exist. */
  enum Field {
    CREATE_REVISION,
    MOD_REVISION,
    VERSION,
    LEASE
  }

  record OnField(Keys keys, Field field, Relation relation, long number) implements Condition {}

  /** Never holds for a key that does not exist. */
  record OnValue(Keys keys, Relation relation, ByteString value) implements Condition {}

  static Condition absent(String key) {
    return absent(Keys.of(key));
  }

  static Condition absent(Keys keys) {
    return new OnField(keys, Field.CREATE_REVISION, Relation.EQUAL, 0);
  }

  static Condition present(String key) {
    return new OnField(Keys.of(key), Field.CREATE_REVISION, Relation.GREATER, 0);
  }

  static Condition valueIs(String key, String value) {
    return new OnValue(Keys.of(key), Relation.EQUAL, ByteString.fromString(value));
  }

  /** Nobody has written or deleted the key since it was read. */
  static Condition unchanged(KeyValue read) {
    return new OnField(Keys.of(read.key()), Field.MOD_REVISION, Relation.EQUAL, read.modRevision());
  }
}
