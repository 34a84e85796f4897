package example.bank;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.witan.api.Codec;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import example.Json;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One account for each id. Money moves between them by messages, and none is made or lost. */
public class Account implements EntityType<Account.Command, Account.Balance> {
  public static final Account TYPE = new Account();

  /** Every change of what an account owns. */
  public static final Topic<Long> LEDGER = Topic.of("ledger", Codec.LONG);

  static final Value<Long> AVAILABLE = Value.of("available", Codec.LONG, 0L);
  static final Value<Long> HELD = Value.of("held", Codec.LONG, 0L);
  static final Table<String, Long> HOLDS = Table.of("holds", KeyCodec.STRING, Codec.LONG);

  @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
  public sealed interface Command {}

  public record Deposit(long amount) implements Command {}

  public record Transfer(String to, long amount) implements Command {}

  /** Sets money aside until it is captured or released, or the time is up. */
  public record Hold(String name, long amount, Duration lasts) implements Command {}

  public record Capture(String name, String to) implements Command {}

  public record Release(String name) implements Command {}

  public record Show() implements Command {}

  /** The second half of a transfer, which only another account may send. */
  record Credit(long amount) implements Command {}

  public record Balance(boolean accepted, long available, long held) {}

  @Override
  public String name() {
    return "account";
  }

  @Override
  public Balance handle(EntityContext<Command> account, Command command) {
    boolean accepted = run(account, command);
    return new Balance(accepted, account.get(AVAILABLE), account.get(HELD));
  }

  private boolean run(EntityContext<Command> account, Command command) {
    if (command instanceof Deposit deposit) return add(account, deposit.amount());
    if (command instanceof Transfer transfer) return transfer(account, transfer);
    if (command instanceof Credit credit) return credit(account, credit);
    if (command instanceof Hold hold) return hold(account, hold);
    if (command instanceof Capture capture) return capture(account, capture);
    if (command instanceof Release release) return release(account, release.name()).isPresent();
    if (command instanceof Show) return true;
    throw new AssertionError("Unhandled command: " + command);
  }

  private boolean transfer(EntityContext<Command> account, Transfer transfer) {
    if (positive(transfer.amount()) > account.get(AVAILABLE)) return false;
    account.set(AVAILABLE, account.get(AVAILABLE) - transfer.amount());
    account.publish(LEDGER, -transfer.amount());
    account.send(this, transfer.to(), new Credit(transfer.amount()));
    return true;
  }

  private static boolean credit(EntityContext<Command> account, Credit credit) {
    return account.cause() instanceof Cause.Message && add(account, credit.amount());
  }

  private static boolean add(EntityContext<Command> account, long amount) {
    account.set(AVAILABLE, Math.addExact(account.get(AVAILABLE), positive(amount)));
    account.publish(LEDGER, amount);
    return true;
  }

  private static boolean hold(EntityContext<Command> account, Hold hold) {
    Rows<String, Long> holds = account.table(HOLDS);
    if (positive(hold.amount()) > account.get(AVAILABLE)) return false;
    if (holds.get(hold.name()).isPresent()) return false;
    holds.put(hold.name(), hold.amount());
    setAside(account, hold.amount());
    account.setTimer(hold.name(), hold.lasts(), new Release(hold.name()));
    return true;
  }

  private boolean capture(EntityContext<Command> account, Capture capture) {
    Optional<Long> amount = release(account, capture.name());
    return amount.isPresent() && transfer(account, new Transfer(capture.to(), amount.get()));
  }

  private static Optional<Long> release(EntityContext<Command> account, String hold) {
    account.cancelTimer(hold);
    Optional<Long> amount = account.table(HOLDS).delete(hold);
    amount.ifPresent(held -> setAside(account, -held));
    return amount;
  }

  private static void setAside(EntityContext<Command> account, long amount) {
    account.set(AVAILABLE, account.get(AVAILABLE) - amount);
    account.set(HELD, account.get(HELD) + amount);
  }

  private static long positive(long amount) {
    if (amount <= 0) throw new IllegalArgumentException("An amount must be above zero");
    return amount;
  }

  @Override
  public Set<String> recipients() {
    return Set.of(name());
  }

  @Override
  public List<Topic<?>> topics() {
    return List.of(LEDGER);
  }

  @Override
  public Codec<Command> commandCodec() {
    return Json.codec(Command.class);
  }

  @Override
  public Codec<Balance> replyCodec() {
    return Json.codec(Balance.class);
  }
}
