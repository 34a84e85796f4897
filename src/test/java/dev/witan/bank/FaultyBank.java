package dev.witan.bank;

import dev.witan.api.Codec;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.Value;

/**
 * Planted bugs. Every member has them alike, so no comparison of replicas can show them. Each
 * strikes once, at the first account.
 */
public class FaultyBank extends TestBank {
  /** A timer fires twice. */
  public static final class DoubleFiring extends FaultyBank {
    public DoubleFiring(int version) {
      super(version, true, false);
    }
  }

  /** A message is taken, and never handled. */
  public static final class LostMessage extends FaultyBank {
    public LostMessage(int version) {
      super(version, false, true);
    }
  }

  private static final Value<Long> TIMERS = Value.of("timers", Codec.LONG, 0L);
  private static final Value<Long> MESSAGES = Value.of("messages", Codec.LONG, 0L);

  private final boolean firesTwice;
  private final boolean losesMessage;

  /** Version 1, with both bugs. */
  public FaultyBank() {
    this(1, true, true);
  }

  private FaultyBank(int version, boolean firesTwice, boolean losesMessage) {
    super(version, DEFAULT_QUOTA_BYTES, LEDGER.quotaBytes());
    this.firesTwice = firesTwice;
    this.losesMessage = losesMessage;
  }

  @Override
  public Long handle(EntityContext<Order> account, Order order) {
    if (losesMessage && account.cause() instanceof Cause.Message && isFirst(account, MESSAGES))
      return 0L;
    if (firesTwice && account.cause() instanceof Cause.Timer && isFirst(account, TIMERS)) {
      var unused = super.handle(account, order);
    }
    return super.handle(account, order);
  }

  private static boolean isFirst(EntityContext<Order> account, Value<Long> count) {
    account.set(count, account.get(count) + 1);
    return account.id().equals(ACCOUNTS.get(0)) && account.get(count) == 1;
  }
}
