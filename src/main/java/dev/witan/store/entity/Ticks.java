package dev.witan.store.entity;

import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowWriter;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.TopicState;
import java.util.Comparator;
import java.util.List;

/**
 * Applies a tick: a bounded part of what is due by its time. The tick names no timer. What it runs
 * follows from the state, so one that is late, repeated or from a deposed leader can do no harm.
 */
public final class Ticks {
  private static final int ITEMS_PER_TICK = 256;

  /**
   * After a busy tick, looking further for the next item could mean passing many cancelled timers.
   */
  private static final long LOOK_AHEAD_MILLIS = 1000;

  private final Deliveries deliveries;
  private final RowWriter writer;
  private final Work work = new Work();
  private MachineStates states;

  private Ticks(MachineStates states, Deliveries deliveries, RowWriter writer) {
    this.states = states;
    this.deliveries = deliveries;
    this.writer = writer;
  }

  /** The time from which a tick may have something to do. It reads no row. */
  public static long nextDue(MachineStates states) {
    long due = Long.MAX_VALUE;
    for (MachineState machine : states.all()) {
      EntityTypeState type = machine.getEntities();
      due = Math.min(due, Math.min(agendaDue(type), RememberedRequests.expiryDue(type)));
    }
    for (TopicState topic : states.topics().values())
      due = Math.min(due, TopicLog.expiryDue(topic));
    return due;
  }

  static MachineStates apply(MachineStates before, Deliveries deliveries, RowWriter writer) {
    var tick = new Ticks(before, deliveries, writer);
    tick.serveAgendas();
    tick.expire();
    return tick.states;
  }

  /** The types take turns to be first, so that a runaway one holds up no other. */
  private void serveAgendas() {
    List<String> due =
        states.all().stream()
            .filter(machine -> agendaDue(machine.getEntities()) <= states.time())
            .map(MachineState::getName)
            .sorted(
                Comparator.comparing(name -> name.compareTo(states.head().getLastServed()) <= 0))
            .toList();
    for (String type : due) {
      if (work.fillsAnEntry()) return;
      serve(type, Math.max(1, ITEMS_PER_TICK / due.size()));
      states = states.with(states.head().toBuilder().setLastServed(type));
    }
  }

  private void serve(String name, int share) {
    int number = states.get(name).getEntities().getNumber();
    byte[] from = Agenda.floorOf(states.get(name).getEntities());
    byte[] notDue = RowKeys.of(number, RowKeys.AGENDA, states.time() + 1);
    int done = 0;
    // What these items add is due too, such as the next message of an outbox, and is found by a new
    // scan.
    for (int before = -1; done > before && done < share && !work.fillsAnEntry(); ) {
      before = done;
      var due = states.rows().scan(from, notDue, share - done);
      while (done < share && !work.fillsAnEntry() && due.hasNext()) {
        byte[] key = due.next().getKey();
        from = RowKeys.after(key);
        done++;
        // An earlier item may have cancelled it.
        if (states.rows().get(key) == null) continue;
        states = deliveries.perform(states, name, key, work);
        states = states.with(writer.flushIfDue(states.rows()));
      }
    }
    raiseFloor(name, from, done > 0 ? states.time() + LOOK_AHEAD_MILLIS : Long.MAX_VALUE);
  }

  private void raiseFloor(String name, byte[] from, long horizon) {
    MachineState.Builder machine = states.get(name).toBuilder();
    EntityTypeState.Builder type = machine.getEntitiesBuilder();
    if (type.getAgendaSize() == 0) return;
    byte[] end = RowKeys.of(type.getNumber(), RowKeys.AGENDA, horizon, 0);
    var rest = states.rows().scan(from, end, 1);
    byte[] floor = rest.hasNext() ? rest.next().getKey() : end;
    type.setAgendaDue(RowKeys.numberIn(floor, 0)).setAgendaSerial(RowKeys.numberIn(floor, 1));
    states = states.with(machine.build());
  }

  /** With a share of its own, or a runaway agenda would keep old events for ever. */
  private void expire() {
    for (MachineState machine : states.all()) {
      if (RememberedRequests.expiryDue(machine.getEntities()) <= states.time())
        states = RememberedRequests.expire(states, machine.getName(), writer);
    }
    var edit = new MachineEdit(states);
    var share = new Work();
    for (TopicState topic : states.topics().values()) {
      if (TopicLog.expiryDue(topic) <= states.time())
        new TopicLog(edit, edit.topic(topic.getName())).expire(share);
    }
    states = edit.result();
  }

  private static long agendaDue(EntityTypeState type) {
    return type.getAgendaSize() == 0 ? Long.MAX_VALUE : type.getAgendaDue();
  }
}
