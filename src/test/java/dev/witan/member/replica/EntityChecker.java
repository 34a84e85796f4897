package dev.witan.member.replica;

import static dev.witan.member.replica.Checker.require;

import dev.witan.api.entity.TopicEvent;
import dev.witan.bank.BankAudit;
import dev.witan.bank.Posting;
import dev.witan.bank.TestBank;
import dev.witan.member.apply.Applied;
import dev.witan.store.entity.TopicReads;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.log.Entry;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachinesHead;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.PublishedEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Audits the bank's ledger as it is committed, and holds every replica's machines to it. */
final class EntityChecker {
  /** All but the rows, of which these hold a hash. */
  private record Summary(MachinesHead head, List<MachineState> types, List<TopicState> topics) {
    static Summary of(MachineStates states) {
      return new Summary(states.head(), states.all(), states.topics().values());
    }
  }

  final BankAudit audit = new BankAudit();

  /** How often all messages have come to wait for space. */
  int waitsForSpace;

  private final List<Summary> summaryAfter = new ArrayList<>();
  private final List<PublishedEvent> ledger = new ArrayList<>();
  private long stamp;
  private long time;
  private boolean waiting;

  void committed(Entry entry, StoreView after) {
    MachineStates states = after.machines();
    require(
        states.time() >= time && (entry.getTimeMillis() == 0 || entry.getTimeMillis() >= stamp),
        "the log's time fell");
    time = states.time();
    stamp = Math.max(stamp, entry.getTimeMillis());
    summaryAfter.add(Summary.of(states));

    TopicState topic = states.topics().get(TestBank.LEDGER.name());
    if (topic == null) return;
    while (audit.offset() + 1 < topic.getNextOffset()) {
      List<PublishedEvent> page =
          TopicReads.page(states, topic.getName(), audit.offset() + 1).orThrow().getEventsList();
      require(!page.isEmpty(), "a topic lacks its latest events");
      ledger.addAll(page);
      page.forEach(event -> audit.published(decode(event), after::hasLease));
      requireNoFinding();
    }
    EntityTypeState bank = states.get(TestBank.NAME).getEntities();
    boolean waits = bank.getMessages() > 0 && bank.getAgendaDue() > time;
    if (waits && !waiting) waitsForSpace++;
    waiting = waits;
  }

  void applied(Applied applied) {
    require(
        Summary.of(applied.view().machines()).equals(summaryAfter.get((int) applied.index() - 1)),
        "a replica's entities diverged");
  }

  /** A subscriber that had read through this offset was given these events. */
  void read(long after, List<PublishedEvent> events) {
    require(
        ledger.stream().skip(after).limit(events.size()).toList().equals(events),
        "a subscriber missed an event, or got one twice");
  }

  void close(Map<String, Long> balances) {
    audit.close(balances);
    requireNoFinding();
  }

  private void requireNoFinding() {
    List<String> findings = audit.findings();
    require(findings.isEmpty(), String.join("\n", findings));
  }

  private static TopicEvent<Posting> decode(PublishedEvent event) {
    return new TopicEvent<>(
        event.getOffset(),
        Instant.ofEpochMilli(event.getTimeMillis()),
        event.getType(),
        event.getId(),
        Posting.CODEC.decode(event.getValue().toByteArray()));
  }
}
