package dev.witan.store.entity;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.witan.api.entity.EntityLimits;
import dev.witan.wire.store.AgendaItem;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.EntityTypeStateOrBuilder;
import dev.witan.wire.store.OutboxHead;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.DeliveryOrBuilder;
import java.util.Iterator;
import java.util.Map;

/**
 * One type's work that no caller waits for, in the order in which it falls due. It is all rows, so
 * an item is added and taken together with the command that causes it, and cannot run twice or be
 * lost.
 */
record Agenda(MachineEdit edit, EntityTypeState.Builder type) {
  static Agenda of(MachineEdit edit, String type) {
    return new Agenda(edit, edit.type(type));
  }

  /** No item has a lower key. Scans begin here, past the deleted rows that the engine still has. */
  static byte[] floorOf(EntityTypeStateOrBuilder type) {
    return RowKeys.of(
        type.getNumber(), RowKeys.AGENDA, type.getAgendaDue(), type.getAgendaSerial());
  }

  /** It comes after all that is due at the same time, or is overdue. */
  void add(long dueMillis, AgendaItem.Builder item) {
    long due = Math.max(dueMillis, edit.time());
    long serial = MachineEdit.nextSerial(type);
    if (type.getAgendaSize() == 0 || due < type.getAgendaDue())
      type.setAgendaDue(due).setAgendaSerial(serial);
    type.setAgendaSize(type.getAgendaSize() + 1);
    if (item.hasDelivery()) item.getDeliveryBuilder().setDueMillis(due);
    insert(RowKeys.of(type.getNumber(), RowKeys.AGENDA, due, serial), item.build());
  }

  /** For a monitor, which is put on the agenda when its lease ends. */
  void awaitLease(AgendaItem.Builder item) {
    long lease = item.getDelivery().getLease();
    insert(
        RowKeys.of(type.getNumber(), RowKeys.AWAITING_LEASE, lease, MachineEdit.nextSerial(type)),
        item.build());
  }

  /** A later lease of the same id has monitors with higher serials. */
  void leaseEnded(long lease) {
    byte[] first = RowKeys.of(type.getNumber(), RowKeys.AWAITING_LEASE, lease, 0);
    releaseMonitors(first, type.getLastSerial(), 0, new Work());
  }

  /** Makes up to so many monitors of an ended lease due, and puts the rest on the agenda. */
  void releaseMonitors(byte[] from, long lastSerial, int most, Work entry) {
    byte[] end =
        RowKeys.of(
            type.getNumber(), RowKeys.AWAITING_LEASE, RowKeys.numberIn(from, 0), lastSerial + 1);
    Iterator<Map.Entry<byte[], byte[]>> monitors = edit.rows().scan(from, end, most + 1);
    for (int moved = 0; monitors.hasNext(); moved++) {
      Map.Entry<byte[], byte[]> row = monitors.next();
      if (moved == most || (moved > 0 && entry.fillsAnEntry())) {
        add(
            0,
            AgendaItem.newBuilder()
                .setSerial(lastSerial)
                .setMonitorsFrom(ByteString.copyFrom(row.getKey())));
        return;
      }
      entry.add(4, row.getValue().length);
      add(0, remove(row.getKey()).toBuilder());
    }
  }

  /** Removes an item that exists, and returns it. */
  @CanIgnoreReturnValue
  AgendaItem remove(byte[] key) {
    AgendaItem item =
        MachineEdit.parse(
            AgendaItem.parser(), requireNonNull(edit.put(type.getDataBuilder(), key, null)));
    if (RowKeys.kindOf(key) == RowKeys.AGENDA) type.setAgendaSize(type.getAgendaSize() - 1);
    if (item.hasDelivery()) {
      edit.replace(type.getDataBuilder(), pendingKey(item), key, null);
      count(item.getDelivery(), -1);
    }
    return item;
  }

  /**
   * Removes the entity's timer of the same name, or its monitor of the same lease, if it has one.
   * Returns the size of its command.
   */
  int cancel(long serial, DeliveryOrBuilder like) {
    byte[] key = edit.rows().get(RowKeys.pending(type.getNumber(), serial, like));
    return key == null ? 0 : remove(key).getDelivery().getCommand().size();
  }

  /** Puts a message behind those that its sender has for the same recipient. */
  void send(Delivery message) {
    byte[] outbox = RowKeys.outbox(type.getNumber(), message);
    byte[] saved = edit.rows().get(outbox);
    OutboxHead head =
        saved == null
            ? OutboxHead.getDefaultInstance()
            : MachineEdit.parse(OutboxHead.parser(), saved);
    RowTotals.Builder data = type.getDataBuilder();
    edit.replace(data, RowKeys.message(outbox, head.getNext()), null, message.toByteArray());
    edit.replace(
        data, outbox, saved, head.toBuilder().setNext(head.getNext() + 1).build().toByteArray());
    type.setMessages(type.getMessages() + 1);
    if (saved == null) add(0, AgendaItem.newBuilder().setOutbox(ByteString.copyFrom(outbox)));
  }

  /**
   * Takes the first message of an outbox whose item has been removed. If more wait, the item is
   * added again, behind the other work that is due.
   */
  Delivery takeMessage(AgendaItem item) {
    byte[] outbox = item.getOutbox().toByteArray();
    byte[] saved = requireNonNull(edit.rows().get(outbox));
    OutboxHead head = MachineEdit.parse(OutboxHead.parser(), saved);
    RowTotals.Builder data = type.getDataBuilder();
    byte[] message = requireNonNull(edit.put(data, RowKeys.message(outbox, head.getFirst()), null));
    boolean more = head.getFirst() + 1 < head.getNext();
    edit.replace(
        data,
        outbox,
        saved,
        more ? head.toBuilder().setFirst(head.getFirst() + 1).build().toByteArray() : null);
    type.setMessages(type.getMessages() - 1);
    if (more) add(0, item.toBuilder().clearWaits());
    return MachineEdit.parse(Delivery.parser(), message);
  }

  /**
   * Frees some rows of a deleted entity, and puts the rest on the agenda. Returns how many it
   * freed.
   */
  int sweep(long serial, byte[] from, int maxRows) {
    Iterator<Map.Entry<byte[], byte[]>> rows =
        edit.rows().scan(from, RowKeys.end(RowKeys.state(type.getNumber(), serial)), maxRows + 1);
    long bytesBefore = type.getData().getBytes();
    int freed = 0;
    for (; rows.hasNext(); freed++) {
      Map.Entry<byte[], byte[]> row = rows.next();
      if (freed == maxRows || bytesBefore - type.getData().getBytes() > EntityLimits.ITEM_BYTES) {
        add(
            0,
            AgendaItem.newBuilder()
                .setSerial(serial)
                .setSweepFrom(ByteString.copyFrom(row.getKey())));
        break;
      }
      if (RowKeys.isPending(row.getKey())) remove(row.getValue());
      else edit.replace(type.getDataBuilder(), row.getKey(), row.getValue(), null);
    }
    return freed;
  }

  private void insert(byte[] key, AgendaItem item) {
    edit.replace(type.getDataBuilder(), key, null, item.toByteArray());
    if (!item.hasDelivery()) return;
    edit.replace(type.getDataBuilder(), pendingKey(item), null, key);
    count(item.getDelivery(), 1);
  }

  private byte[] pendingKey(AgendaItem item) {
    return RowKeys.pending(type.getNumber(), item.getSerial(), item.getDelivery());
  }

  private void count(Delivery pending, int more) {
    if (pending.hasTimer()) type.setTimers(type.getTimers() + more);
    else type.setMonitors(type.getMonitors() + more);
  }
}
