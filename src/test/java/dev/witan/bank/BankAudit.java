package dev.witan.bank;

import com.google.common.collect.Comparators;
import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.TopicEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongPredicate;

/**
 * Holds a {@link TestBank}'s ledger to what its clients were told, and to a model of what each
 * order must cause. Any thread may call it. Each finding begins with its kind and a colon.
 */
public final class BankAudit {
  /** What a run has exercised. */
  public enum Seen {
    COMMAND,
    REFUSAL,
    TIMER,
    MESSAGE,
    MONITOR,
    /** A timer or monitor was replaced or cancelled. */
    CANCELLATION,
    /** The timer or message of a fragile order ran. */
    FRAGILE_DELIVERY,
    /** A handler of version 2 ran. */
    UPGRADED_RUN
  }

  /** The timer, message or monitor that an order has caused, and the event of that order. */
  private record Owed(Seen kind, String account, Cause cause, TopicEvent<Posting> origin) {
    Order order() {
      return origin.value().order();
    }

    String label() {
      return kind.name().toLowerCase(Locale.ROOT);
    }
  }

  private final List<String> findings = new ArrayList<>();
  private final Multiset<Seen> seen = EnumMultiset.create(Seen.class);

  private final List<List<Order>> sequences = new ArrayList<>();
  private final Set<String> sent = new HashSet<>();
  private final Map<String, Long> replies = new TreeMap<>();
  private final Set<String> refused = new TreeSet<>();

  // By the id of the order.
  private final Map<String, TopicEvent<Posting>> ran = new HashMap<>();
  private final Map<String, Owed> caused = new TreeMap<>();
  private final Set<String> delivered = new HashSet<>();
  private final Set<String> cancelled = new HashSet<>();

  private final Map<String, Long> balances = new HashMap<>();

  /** By account and name. */
  private final Map<List<String>, Order> holds = new HashMap<>();

  /** By sender and recipient, the offset at which the latest delivered message was sent. */
  private final Map<List<String>, Long> latestMessage = new HashMap<>();

  private long offset;
  private Instant time = Instant.MIN;
  private int version;

  /** To be called before they are sent. Those that run must run in this order. */
  public synchronized void sending(List<Order> orders) {
    sequences.add(orders);
    orders.forEach(order -> sent.add(order.id()));
  }

  public synchronized void replied(Order order, long balance) {
    Long earlier = replies.put(order.id(), balance);
    if (earlier != null && earlier != balance)
      find("Wrong reply", "%s got %d, and then %d".formatted(order, earlier, balance));
  }

  /** The client was told that the order changed nothing. */
  public synchronized void refused(Order order) {
    if (refused.add(order.id())) seen.add(Seen.REFUSAL);
  }

  /**
   * Takes the ledger's next event.
   *
   * @param isAlive is true of a lease that cannot have ended yet
   */
  public synchronized void published(TopicEvent<Posting> event, LongPredicate isAlive) {
    if (event.offset() <= offset) {
      find("Doubled event", event + " came after offset " + offset);
      return;
    }
    Posting posting = event.value();
    if (event.offset() > offset + 1) find("Gap in a topic", event + " came after offset " + offset);
    if (event.time().isBefore(time)) find("Falling time", event + " came after " + time);
    if (posting.version() < version) find("Falling version", event.toString());
    offset = event.offset();
    time = event.time();
    version = posting.version();
    if (version > 1) seen.add(Seen.UPGRADED_RUN);

    long before = balances.getOrDefault(event.id(), TestBank.OPENING_BALANCE);
    long change =
        switch (posting.order().kind()) {
          case CREDIT, RELEASE -> delivery(event, isAlive);
          default -> command(event);
        };
    if (posting.balance() != before + change)
      find("Wrong balance", "%s should have %d".formatted(event, before + change));
    balances.put(event.id(), posting.balance());
  }

  /** Returns what it adds to the balance. */
  private long command(TopicEvent<Posting> event) {
    Order order = event.value().order();
    String account = event.id();
    seen.add(Seen.COMMAND);
    if (ran.put(order.id(), event) != null) find("Doubled command", event.toString());
    if (!sent.contains(order.id()) || order.kind() == Order.Kind.THROW)
      find("Unwanted command", event.toString());
    return switch (order.kind()) {
      case TRANSFER, THROW -> {
        var sender = new Cause.Message(TestBank.NAME, account);
        caused.put(order.id(), new Owed(Seen.MESSAGE, order.name(), sender, event));
        yield -order.amount();
      }
      case HOLD -> hold(new Owed(Seen.TIMER, account, new Cause.Timer(order.name()), event));
      case PLEDGE ->
          hold(new Owed(Seen.MONITOR, account, new Cause.LeaseEnd(order.number()), event));
      case CANCEL -> cancel(account, order.name());
      default -> 0;
    };
  }

  private long hold(Owed release) {
    Order order = release.order();
    long replaced = cancel(release.account(), order.name());
    holds.put(List.of(release.account(), order.name()), order);
    caused.put(order.id(), release);
    return replaced - order.amount();
  }

  private long cancel(String account, String name) {
    Order hold = holds.remove(List.of(account, name));
    if (hold == null) return 0;
    cancelled.add(hold.id());
    seen.add(Seen.CANCELLATION);
    return hold.amount();
  }

  /** Returns what it adds to the balance. */
  private long delivery(TopicEvent<Posting> event, LongPredicate isAlive) {
    Order order = event.value().order();
    Owed owed = caused.get(order.id());
    if (owed == null
        || !owed.account().equals(event.id())
        || !owed.cause().toString().equals(event.value().cause())) {
      find("Unwanted delivery", event.toString());
      return order.amount();
    }
    seen.add(owed.kind());
    if (order.fragile()) seen.add(Seen.FRAGILE_DELIVERY);
    if (!delivered.add(order.id())) find("Doubled " + owed.label(), event.toString());
    if (cancelled.contains(order.id())) find("Cancelled " + owed.label(), event + " ran");
    if (owed.kind() == Seen.MESSAGE) checkOrder(owed, event);
    else holds.remove(List.of(event.id(), order.name()));
    long number = owed.order().number();
    boolean early =
        switch (owed.kind()) {
          case TIMER -> event.time().isBefore(owed.origin().time().plusMillis(number));
          case MONITOR -> isAlive.test(number);
          default -> false;
        };
    if (early) find("Early " + owed.label(), event + " was set by " + owed.origin());
    return owed.order().amount();
  }

  /** A message that has thrown is set aside, and later ones pass it. */
  private void checkOrder(Owed message, TopicEvent<Posting> event) {
    if (message.order().fragile()) return;
    long sentAt = message.origin().offset();
    var pair = List.of(message.origin().id(), message.account());
    if (latestMessage.merge(pair, sentAt, Math::max) > sentAt)
      find("Overtaken message", event.toString());
  }

  /**
   * To be called once, when no timer, message, monitor or failure is left and the whole ledger has
   * been read.
   *
   * @param closing each account's balance, as a query gives it
   */
  public synchronized void close(Map<String, Long> closing) {
    caused.forEach(
        (id, owed) -> {
          if (!delivered.contains(id) && !cancelled.contains(id))
            find("Lost " + owed.label(), "nothing followed " + owed.origin());
        });
    replies.forEach(
        (id, balance) -> {
          TopicEvent<Posting> event = ran.get(id);
          if (event == null) find("Lost command", id + " was acknowledged");
          else if (event.value().balance() != balance)
            find("Wrong reply", event + " was answered with " + balance);
        });
    for (String id : refused) {
      if (ran.containsKey(id)) find("Unwanted command", ran.get(id) + " was refused");
    }
    for (List<Order> orders : sequences) {
      List<Long> offsets =
          orders.stream()
              .map(order -> ran.get(order.id()))
              .filter(Objects::nonNull)
              .map(TopicEvent::offset)
              .toList();
      if (!Comparators.isInOrder(offsets, Long::compare))
        find("Overtaken command", orders + " ran at " + offsets);
    }
    closing.forEach(
        (account, balance) -> {
          long published = balances.getOrDefault(account, TestBank.OPENING_BALANCE);
          if (balance != published)
            find("Wrong balance", "%s ends with %d, not %d".formatted(account, balance, published));
        });
    long total = closing.values().stream().mapToLong(Long::longValue).sum();
    long opening = TestBank.OPENING_BALANCE * TestBank.ACCOUNTS.size();
    if (total != opening) find("Wrong total", "%d became %d".formatted(opening, total));
  }

  /** That of the latest event. */
  public synchronized long offset() {
    return offset;
  }

  public synchronized Multiset<Seen> seen() {
    return EnumMultiset.create(seen, Seen.class);
  }

  public synchronized List<String> findings() {
    return List.copyOf(findings);
  }

  private void find(String kind, String detail) {
    findings.add(kind + ": " + detail);
  }
}
