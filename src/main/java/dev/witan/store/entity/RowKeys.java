package dev.witan.store.entity;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.DeliveryOrBuilder;
import dev.witan.wire.v1.EntitySubmitRequest;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The keys of rows. Each begins with the number of its type or topic, and a letter for its kind.
 * They are stored, so the layout never changes.
 */
final class RowKeys {
  /** Then the id. */
  static final byte ENTITY = 'E';

  /** Then the entity's serial, one of the five letters below, and a name. */
  private static final byte STATE = 'S';

  static final byte VALUE = 'v';
  static final byte TABLE = 'h';
  private static final byte TABLE_ROW = 'r';

  /** The rows of these two hold the key of their item. */
  static final byte TIMER = 't';

  static final byte MONITOR = 'm';

  /** Then the due time, and a serial. */
  static final byte AGENDA = 'A';

  /** Items that wait for a lease to end: then the lease, and a serial. */
  static final byte AWAITING_LEASE = 'L';

  /** Then the sender's id and the recipient, and for a message its number. */
  private static final byte OUTBOX = 'O';

  /** These two, and an event, go on with a number. */
  static final byte FAILURE = 'F';

  static final byte FAILURE_TEXT = 'X';
  static final byte EVENT = 'P';

  /** Then the period, the user and the request id. */
  private static final byte REQUEST = 'Q';

  private static final int KIND_AT = Integer.BYTES;
  private static final int BODY_AT = KIND_AT + 1;
  private static final int STATE_KIND_AT = BODY_AT + Long.BYTES;

  private RowKeys() {}

  static byte[] of(int owner, byte kind, long... numbers) {
    ByteBuffer key = ByteBuffer.allocate(BODY_AT + Long.BYTES * numbers.length);
    key.putInt(owner).put(kind);
    for (long number : numbers) key.putLong(number);
    return key.array();
  }

  static byte[] entity(int type, String id) {
    byte[] name = id.getBytes(UTF_8);
    return begin(type, ENTITY, name.length).put(name).array();
  }

  static byte[] state(int type, long serial) {
    return of(type, STATE, serial);
  }

  static byte[] state(int type, long serial, byte kind, String name) {
    byte[] text = name.getBytes(UTF_8);
    return begin(type, STATE, Long.BYTES + 1 + text.length)
        .putLong(serial)
        .put(kind)
        .put(text)
        .array();
  }

  /** What the keys of one table's rows begin with. No table's name has a slash. */
  static byte[] tableRows(int type, long serial, String table) {
    return state(type, serial, TABLE_ROW, table + "/");
  }

  /** Where an entity notes that it has this timer or monitor. */
  static byte[] pending(int type, long serial, DeliveryOrBuilder delivery) {
    return delivery.hasTimer()
        ? state(type, serial, TIMER, delivery.getTimer())
        : state(type, serial, MONITOR, Long.toHexString(delivery.getLease()));
  }

  static byte[] outbox(int type, Delivery message) {
    return withTexts(
        of(type, OUTBOX), message.getSender().getId(), message.getType(), message.getId());
  }

  static byte[] message(byte[] outbox, long number) {
    return Bytes.concat(outbox, Longs.toByteArray(number));
  }

  static byte[] requests(int type, long period) {
    return of(type, REQUEST, period);
  }

  static byte[] request(int type, long period, String user, EntitySubmitRequest request) {
    byte[] start = requests(type, period);
    return request.getSequence() == 0
        ? withTexts(start, user, request.getRequestId(), request.getId())
        : withTexts(start, user, request.getRequestId());
  }

  static byte kindOf(byte[] key) {
    return key[KIND_AT];
  }

  /** For a key of an entity's state. */
  static boolean isPending(byte[] key) {
    return key[STATE_KIND_AT] == TIMER || key[STATE_KIND_AT] == MONITOR;
  }

  /** The first, second or later number after the kind. */
  static long numberIn(byte[] key, int place) {
    return ByteBuffer.wrap(key).getLong(BODY_AT + Long.BYTES * place);
  }

  static String textAfter(byte[] prefix, byte[] key) {
    return new String(key, prefix.length, key.length - prefix.length, UTF_8);
  }

  /** The lowest key above this one. */
  static byte[] after(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }

  /** The lowest key above all that begin with this. */
  static byte[] end(byte[] prefix) {
    int last = prefix.length - 1;
    while (prefix[last] == (byte) 0xff) last--;
    byte[] end = Arrays.copyOf(prefix, last + 1);
    end[last]++;
    return end;
  }

  private static byte[] withTexts(byte[] start, String... texts) {
    byte[] key = start;
    for (String text : texts) {
      byte[] bytes = text.getBytes(UTF_8);
      key = Bytes.concat(key, Ints.toByteArray(bytes.length), bytes);
    }
    return key;
  }

  private static ByteBuffer begin(int owner, byte kind, int more) {
    return ByteBuffer.allocate(BODY_AT + more).putInt(owner).put(kind);
  }
}
