package dev.witan.bank;

import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * Accounts that publish all they do, for a {@link BankAudit} to judge. No handler guards against
 * running twice, so that any repeat shows. The reply is the balance.
 */
public class TestBank implements EntityType<Order, Long> {
  public static final String NAME = "bank";
  public static final List<String> ACCOUNTS = List.of("a", "b", "c", "d");
  public static final long OPENING_BALANCE = 1000;
  public static final Topic<Posting> LEDGER =
      Topic.of("ledger", Posting.CODEC).withRetention(Duration.ZERO);

  private static final long FRAGILE_MILLIS = 300;

  /** A later credit leaves no receipt, or a type that is full of messages could never drain. */
  private static final long RECEIPT_MILLIS = 2000;

  /** Larger than its message, so that a credit needs space. */
  private static final String RECEIPT = "r".repeat(400);

  private static final Value<Long> EUROS = Value.of("euros", Codec.LONG, OPENING_BALANCE);
  private static final Value<Long> CENTS = Value.of("cents", Codec.LONG, 100 * OPENING_BALANCE);
  private static final Table<String, Long> HOLDS = Table.of("holds", KeyCodec.STRING, Codec.LONG);
  private static final Table<String, String> RECEIPTS =
      Table.of("receipts", KeyCodec.STRING, Codec.STRING);

  /** Version 1 keeps a balance in euros. */
  public static final class First extends TestBank {
    public First() {
      super(1, DEFAULT_QUOTA_BYTES, LEDGER.quotaBytes());
    }
  }

  /** Version 2 keeps it in cents. */
  public static final class Second extends TestBank {
    public Second() {
      super(2, DEFAULT_QUOTA_BYTES, LEDGER.quotaBytes());
    }
  }

  private final int version;
  private final long quotaBytes;
  private final long ledgerBytes;

  public TestBank(int version, long quotaBytes, long ledgerBytes) {
    this.version = version;
    this.quotaBytes = quotaBytes;
    this.ledgerBytes = ledgerBytes;
  }

  @Override
  public Long handle(EntityContext<Order> account, Order order) {
    if (order.kind() == Order.Kind.BALANCE) return balance(account);
    long balance = balance(account) + perform(account, order);
    if (version == 1) account.set(EUROS, balance);
    else account.set(CENTS, 100 * balance);
    account.publish(LEDGER, new Posting(order, account.cause().toString(), balance, version));
    if (throwsAt(account.time().toEpochMilli(), order))
      throw new IllegalStateException("The order " + order.id() + " is meant to fail");
    return balance;
  }

  /** Returns what the order adds to the balance. */
  private long perform(EntityContext<Order> account, Order order) {
    long now = account.time().toEpochMilli();
    Rows<String, Long> holds = account.table(HOLDS);
    Rows<String, String> receipts = account.table(RECEIPTS);
    return switch (order.kind()) {
      case TRANSFER, THROW -> {
        account.send(this, order.name(), order.followUp(Order.Kind.CREDIT, now));
        yield -order.amount();
      }
      case HOLD, PLEDGE -> {
        long replaced = holds.get(order.name()).orElse(0L);
        holds.put(order.name(), order.amount());
        if (order.kind() == Order.Kind.PLEDGE)
          account.monitor(order.number(), order.followUp(Order.Kind.RELEASE, now));
        else
          account.setTimer(
              order.name(),
              Duration.ofMillis(order.number()),
              order.followUp(Order.Kind.RELEASE, now + order.number()));
        yield replaced - order.amount();
      }
      case CANCEL -> {
        if (order.number() == 0) account.cancelTimer(order.name());
        else account.cancelMonitor(order.number());
        yield holds.delete(order.name()).orElse(0L);
      }
      case CREDIT -> {
        if (now < order.number() + RECEIPT_MILLIS) receipts.put(order.id(), RECEIPT);
        yield order.amount();
      }
      case RELEASE -> {
        holds.delete(order.name());
        yield order.amount();
      }
      case TIDY -> {
        receipts.scan(1000).forEach(receipt -> receipts.delete(receipt.key()));
        yield 0;
      }
      case BALANCE -> 0;
    };
  }

  private static boolean throwsAt(long now, Order order) {
    return switch (order.kind()) {
      case THROW -> true;
      case CREDIT, RELEASE -> order.fragile() && now < order.number() + FRAGILE_MILLIS;
      default -> false;
    };
  }

  private long balance(EntityContext<Order> account) {
    return version == 1 ? account.get(EUROS) : account.get(CENTS) / 100;
  }

  /** An account that is migrated twice, or not at all, falls back to its opening balance. */
  @Override
  public void migrate(EntityContext<Order> account, int fromVersion) {
    account.set(CENTS, 100 * account.get(EUROS));
    account.reset(EUROS);
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public int version() {
    return version;
  }

  @Override
  public Codec<Order> commandCodec() {
    return Order.CODEC;
  }

  @Override
  public Codec<Long> replyCodec() {
    return Codec.LONG;
  }

  @Override
  public Set<String> recipients() {
    return Set.of(NAME);
  }

  @Override
  public List<Topic<?>> topics() {
    return List.of(LEDGER.withQuotaBytes(ledgerBytes));
  }

  @Override
  public long quotaBytes() {
    return quotaBytes;
  }
}
