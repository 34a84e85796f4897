package dev.witan.store.entity;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.store.AgendaItem;
import dev.witan.wire.store.EntityHead;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.TableHead;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.EntityDetail;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import java.util.Iterator;
import java.util.function.BiConsumer;

/** Shows an operator what a type holds, from a view whose rows are retained. */
public record Inspection(MachineStates states, EntityTypeState type) {
  private static final int PAGE = 100;
  private static final int SHOWN_BYTES = 1024;

  public static Result<Message> of(MachineStates states, InspectRequest request) {
    return states
        .find(request.getType())
        .map(
            machine -> {
              if (!machine.hasEntities()) return ofStateMachine(machine);
              var inspection = new Inspection(states, machine.getEntities());
              return request.hasId()
                  ? inspection.entity(request.getId())
                  : inspection.lists(request);
            });
  }

  private static InspectResponse ofStateMachine(MachineState machine) {
    var response = InspectResponse.newBuilder();
    response
        .getEntityBuilder()
        .setVersion(machine.getVersion())
        .addValues(value("state", machine.getState()));
    return response.build();
  }

  private InspectResponse lists(InspectRequest request) {
    var response = InspectResponse.newBuilder();
    byte[] prefix = RowKeys.entity(type.getNumber(), "");
    byte[] from =
        request.hasAfterId()
            ? RowKeys.after(RowKeys.entity(type.getNumber(), request.getAfterId()))
            : prefix;
    var heads = states.rows().scan(from, RowKeys.end(prefix), PAGE + 1);
    Iterators.limit(heads, PAGE)
        .forEachRemaining(row -> response.addIds(RowKeys.textAfter(prefix, row.getKey())));
    Iterator<KeptFailure> failures =
        KeptFailures.after(states, type, request.getAfterFailure(), PAGE + 1);
    Iterators.limit(failures, PAGE)
        .forEachRemaining(
            failure ->
                response.addFailures(failure.toBuilder().setDelivery(cut(failure.getDelivery()))));
    return response.setMoreIds(heads.hasNext()).setMoreFailures(failures.hasNext()).build();
  }

  private InspectResponse entity(String id) {
    byte[] saved = states.rows().get(RowKeys.entity(type.getNumber(), id));
    if (saved == null) return InspectResponse.getDefaultInstance();
    EntityHead head = MachineEdit.parse(EntityHead.parser(), saved);
    EntityDetail.Builder detail = EntityDetail.newBuilder().setVersion(head.getVersion());
    each(
        head,
        RowKeys.VALUE,
        (name, row) -> detail.addValues(value(name, UnsafeByteOperations.unsafeWrap(row))));
    each(
        head,
        RowKeys.TABLE,
        (name, row) ->
            detail
                .addTablesBuilder()
                .setName(name)
                .setRows(MachineEdit.parse(TableHead.parser(), row).getSize()));
    for (byte kind : new byte[] {RowKeys.TIMER, RowKeys.MONITOR})
      each(
          head,
          kind,
          (name, key) ->
              detail.addPending(
                  cut(
                      MachineEdit.parse(AgendaItem.parser(), requireNonNull(states.rows().get(key)))
                          .getDelivery())));
    return InspectResponse.newBuilder().setEntity(detail).build();
  }

  private void each(EntityHead head, byte kind, BiConsumer<String, byte[]> show) {
    byte[] prefix = RowKeys.state(type.getNumber(), head.getSerial(), kind, "");
    Iterators.limit(states.rows().scan(prefix, RowKeys.end(prefix), PAGE), PAGE)
        .forEachRemaining(
            row -> show.accept(RowKeys.textAfter(prefix, row.getKey()), row.getValue()));
  }

  private static EntityDetail.Value.Builder value(String name, ByteString value) {
    return EntityDetail.Value.newBuilder().setName(name).setValue(cut(value)).setSize(value.size());
  }

  private static Delivery cut(Delivery delivery) {
    return delivery.toBuilder().setCommand(cut(delivery.getCommand())).build();
  }

  /** A copy, since a part would keep the whole alive. */
  private static ByteString cut(ByteString bytes) {
    return ByteString.copyFrom(
        bytes.substring(0, Math.min(bytes.size(), SHOWN_BYTES)).toByteArray());
  }
}
