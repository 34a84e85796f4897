package dev.witan.store.persistence;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The keys of rows. They begin with the number 0, which no entity type or topic has, and a letter
 * for their kind. They are stored, so the layout never changes.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer is allocated here, at its key's size.
final class PersistenceKeys {
  private static final int BODY_AT = Integer.BYTES + 1;

  /** Above the keys of all heads. */
  static final byte[] HEADS_END = begin('K', 0).array();

  /** Every index of events is one of these two, with a name. */
  enum Index {
    ENTITY_TYPE('Y'),
    TAG('T');

    private final char kind;

    Index(char kind) {
      this.kind = kind;
    }

    byte[] key(String name, long offset) {
      return named(kind, name, offset);
    }
  }

  private PersistenceKeys() {}

  /** The id has no length before it, so that heads are in the order of their ids. */
  static byte[] head(String id) {
    byte[] name = id.getBytes(UTF_8);
    return begin('J', name.length).put(name).array();
  }

  static String idOfHead(byte[] key) {
    return new String(key, BODY_AT, key.length - BODY_AT, UTF_8);
  }

  static byte[] event(String id, long sequenceNumber) {
    return named('E', id, sequenceNumber);
  }

  /** The highest sequence number comes first, since rows are only scanned forwards. */
  static byte[] snapshot(String id, long sequenceNumber) {
    return named('S', id, ~sequenceNumber);
  }

  static byte[] state(String id) {
    return named('D', id);
  }

  static byte[] upload(String id, long writeId) {
    return named('U', id, writeId);
  }

  /** With the id, so that permission for one id gives no part of another's. */
  static byte[] part(String id, long serial, long index) {
    return named('P', id, serial, index);
  }

  static byte[] discarded(long due, long serial) {
    return named('G', "", due, serial);
  }

  /** The last number of a key is at place 1, and the one before it at 2. */
  static long numberFromEnd(byte[] key, int place) {
    return ByteBuffer.wrap(key).getLong(key.length - place * Long.BYTES);
  }

  /** The lowest key above this one. */
  static byte[] after(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }

  private static byte[] named(char kind, String text, long... numbers) {
    byte[] name = text.getBytes(UTF_8);
    ByteBuffer key = begin(kind, Short.BYTES + name.length + Long.BYTES * numbers.length);
    key.putShort((short) name.length).put(name);
    for (long number : numbers) key.putLong(number);
    return key.array();
  }

  private static ByteBuffer begin(char kind, int more) {
    return ByteBuffer.allocate(BODY_AT + more).putInt(0).put((byte) kind);
  }
}
