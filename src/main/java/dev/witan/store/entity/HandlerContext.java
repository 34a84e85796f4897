package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.wire.Result;
import dev.witan.wire.store.AgendaItem;
import dev.witan.wire.store.EntityHead;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.PublishedEvent;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One run of a handler, over an edit. */
final class HandlerContext<C> implements EntityContext<C> {
  /** A larger entity's other rows are freed by the agenda. */
  private static final int ROWS_FREED_AT_ONCE = 64;

  final MachineEdit edit;
  final EntityTypeState.Builder state;
  final Work work;
  private final MachineCatalog.Declared declared;
  private final EntityType<C, ?> type;
  private final EntityCommand invocation;
  private final StoreFacts store;
  private final Agenda agenda;

  /** The entity's row as it is stored, and its serial. Null and 0 while there is no such entity. */
  private byte @Nullable [] head;

  private long serial;
  private boolean readOnly;
  private boolean over;

  /**
   * The first that any method threw. The edit may be half made, or this member's disk unreadable.
   */
  private @Nullable Throwable failure;

  HandlerContext(
      MachineEdit edit,
      MachineCatalog.Declared declared,
      EntityType<C, ?> type,
      EntityCommand invocation,
      StoreFacts store,
      Work work) {
    this.edit = edit;
    this.declared = declared;
    this.type = type;
    this.invocation = invocation;
    this.store = store;
    this.work = work;
    state = edit.type(invocation.type());
    agenda = new Agenda(edit, state);
  }

  /** Migrates the entity if need be, and runs the handler. It throws what users' code does. */
  <T> T run(boolean query, Supplier<T> handler) {
    try {
      head = edit.rows().get(headKey());
      if (head != null) migrate(MachineEdit.parse(EntityHead.parser(), head));
      if (!query) serialToWrite();
      readOnly = query;
      T reply = handler.get();
      if (failure == null) return reply;
    } catch (Throwable thrown) {
      if (failure == null) throw thrown;
    } finally {
      over = true;
    }
    Throwables.throwIfUnchecked(failure);
    throw new IllegalStateException(failure);
  }

  private void migrate(EntityHead stored) {
    serial = stored.getSerial();
    if (stored.getVersion() == version()) return;
    saveHead();
    type.migrate(this, stored.getVersion());
  }

  @Override
  public String id() {
    return invocation.id();
  }

  @Override
  public Instant time() {
    return Instant.ofEpochMilli(edit.time());
  }

  @Override
  public Optional<String> user() {
    return Optional.of(invocation.user()).filter(user -> !user.isEmpty());
  }

  @Override
  public Cause cause() {
    return invocation.cause();
  }

  @Override
  public <T> T get(Value<T> value) {
    return reading(
        () -> {
          byte[] stored = read(valueKey(serial, value));
          return stored == null ? value.initial() : value.codec().decode(stored.clone());
        });
  }

  @Override
  public <T> void set(Value<T> value, T content) {
    writing(
        () -> {
          byte[] bytes = Work.item("the value " + value.name(), value.codec().encode(content));
          write(valueKey(serialToWrite(), value), bytes);
        });
  }

  @Override
  public void reset(Value<?> value) {
    writing(() -> write(valueKey(serial, value), null));
  }

  @Override
  public <K, V> Rows<K, V> table(Table<K, V> table) {
    return new TableRows<>(this, table);
  }

  @Override
  public void setTimer(String name, Instant due, C command) {
    writing(
        () -> {
          AgendaItem.Builder timer =
              pending(Delivery.newBuilder().setTimer(timerName(name)), command);
          // Rounded up, so that it is never early.
          agenda.add(Math.min(due.plusNanos(999_999).toEpochMilli(), Long.MAX_VALUE / 2), timer);
        });
  }

  @Override
  public void cancelTimer(String name) {
    writing(() -> cancel(Delivery.newBuilder().setTimer(timerName(name))));
  }

  @Override
  public void monitor(long lease, C command) {
    writing(
        () -> {
          AgendaItem.Builder monitor = pending(Delivery.newBuilder().setLease(lease), command);
          if (store.hasLease(lease)) agenda.awaitLease(monitor);
          else agenda.add(0, monitor);
        });
  }

  @Override
  public void cancelMonitor(long lease) {
    writing(() -> cancel(Delivery.newBuilder().setLease(lease)));
  }

  @Override
  public <M> void send(EntityType<M, ?> recipient, String id, M command) {
    writing(
        () -> {
          String name = recipient.name();
          checkArgument(
              declared.recipients().contains(name),
              "it may not send to %s: add that to its recipients()",
              name);
          if (edit.before.findEntityType(name) instanceof Result.Failed<?> absent)
            throw new IllegalStateException(absent.error().message().replaceFirst("^witan: ", ""));
          agenda.send(
              Delivery.newBuilder()
                  .setType(name)
                  .setId(Work.name("the recipient's id", id))
                  .setCommand(effect("the message", recipient.commandCodec().encode(command)))
                  .setSender(Delivery.Sender.newBuilder().setType(invocation.type()).setId(id()))
                  .build());
        });
  }

  @Override
  public <E> void publish(Topic<E> topic, E event) {
    writing(
        () -> {
          checkArgument(
              declared.topics().containsKey(topic.name()),
              "it may not publish to %s: add that to its topics()",
              topic.name());
          new TopicLog(edit, edit.topic(topic.name()))
              .append(
                  PublishedEvent.newBuilder()
                      .setType(invocation.type())
                      .setId(id())
                      .setValue(effect("the event", topic.codec().encode(event))));
        });
  }

  @Override
  public void delete() {
    writing(
        () -> {
          work.effect(0);
          if (head == null) return;
          edit.replace(state.getDataBuilder(), headKey(), head, null);
          state.setEntities(state.getEntities() - 1);
          work.removedRows +=
              agenda.sweep(serial, RowKeys.state(state.getNumber(), serial), ROWS_FREED_AT_ONCE);
          head = null;
          serial = 0;
        });
  }

  /** No row has 0, so reads of an entity that does not exist find nothing. */
  long serial() {
    return serial;
  }

  /** Brings the entity into being, if it is not. */
  @CanIgnoreReturnValue
  long serialToWrite() {
    if (head == null) {
      serial = MachineEdit.nextSerial(state);
      state.setEntities(state.getEntities() + 1);
      saveHead();
    }
    return serial;
  }

  /** Counts the row towards the limits. */
  byte @Nullable [] read(byte[] key) {
    byte[] value = edit.rows().get(key);
    work.row(value == null ? 0 : value.length);
    return value;
  }

  /** Likewise, by the larger of its old and new values, since the old one is read. Returns that. */
  @CanIgnoreReturnValue
  byte @Nullable [] write(byte[] key, byte @Nullable [] value) {
    byte[] old = edit.put(state.getDataBuilder(), key, value);
    work.row(Math.max(old == null ? 0 : old.length, value == null ? 0 : value.length));
    return old;
  }

  <T> T reading(Supplier<T> step) {
    checkState(!over, "An entity's context was used after its handler had returned");
    try {
      return step.get();
    } catch (Throwable thrown) {
      if (failure == null) failure = thrown;
      throw thrown;
    }
  }

  void writing(Runnable step) {
    var unused =
        reading(
            () -> {
              requireWritable();
              step.run();
              return true;
            });
  }

  void requireWritable() {
    checkState(!readOnly, "a query may not change anything: submit this command");
  }

  private AgendaItem.Builder pending(Delivery.Builder delivery, C command) {
    delivery
        .setType(invocation.type())
        .setId(id())
        .setCommand(effect("the command", type.commandCodec().encode(command)));
    work.bytes(agenda.cancel(serial, delivery));
    return AgendaItem.newBuilder().setSerial(serialToWrite()).setDelivery(delivery);
  }

  private void cancel(Delivery.Builder like) {
    work.effect(agenda.cancel(serial, like));
  }

  private ByteString effect(String what, byte[] encoded) {
    ByteString bytes = UnsafeByteOperations.unsafeWrap(Work.item(what, encoded));
    work.effect(bytes.size());
    return bytes;
  }

  private void saveHead() {
    byte[] saved =
        EntityHead.newBuilder().setSerial(serial).setVersion(version()).build().toByteArray();
    edit.replace(state.getDataBuilder(), headKey(), head, saved);
    head = saved;
  }

  private int version() {
    return edit.before.get(invocation.type()).getVersion();
  }

  private byte[] headKey() {
    return RowKeys.entity(state.getNumber(), id());
  }

  private byte[] valueKey(long entity, Value<?> value) {
    return RowKeys.state(state.getNumber(), entity, RowKeys.VALUE, value.name());
  }

  private static String timerName(String name) {
    return Work.name("the timer's name", name);
  }
}
