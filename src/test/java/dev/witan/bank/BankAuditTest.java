package dev.witan.bank;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.TopicEvent;
import dev.witan.bank.Order.Kind;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Feeds the audit ledgers that are each wrong in one way. */
class BankAuditTest {
  private static final long LEASE = 7;
  private static final Order TRANSFER = new Order(Kind.TRANSFER, "t1", "b", 3, 0, false);
  private static final Order NEXT_TRANSFER = new Order(Kind.TRANSFER, "t2", "b", 5, 0, false);
  private static final Order HOLD = new Order(Kind.HOLD, "h", "rent", 2, 100, false);
  private static final Order PLEDGE = new Order(Kind.PLEDGE, "p", "lease", 4, LEASE, false);
  private static final Order CANCEL = new Order(Kind.CANCEL, "c", "rent", 0, 0, false);
  private static final Order TIDY = new Order(Kind.TIDY, "y", "", 0, 0, false);

  private final BankAudit audit = new BankAudit();
  private final Map<String, Long> balances =
      new HashMap<>(Maps.toMap(TestBank.ACCOUNTS, account -> TestBank.OPENING_BALANCE));
  private long offset;
  private long millis = 1000;
  private int version = 1;
  private boolean leaseLives = true;

  @Test
  void aSoundLedgerHasNoFinding() {
    run(TRANSFER, HOLD, PLEDGE);
    audit.replied(TRANSFER, 997);
    millis += 100;
    leaseLives = false;
    version = 2;
    credit(TRANSFER);
    release(HOLD);
    release(PLEDGE);

    assertThat(kinds()).isEmpty();
  }

  @Test
  void whatRunsTwiceIsFound() {
    run(TIDY, TRANSFER, HOLD, PLEDGE);
    millis += 100;
    leaseLives = false;
    for (int i = 0; i < 2; i++) {
      credit(TRANSFER);
      release(HOLD);
      release(PLEDGE);
    }
    run(NEXT_TRANSFER, NEXT_TRANSFER);
    credit(NEXT_TRANSFER);

    assertThat(kinds())
        .containsExactly(
            "Doubled message",
            "Doubled timer",
            "Doubled monitor",
            "Doubled command",
            "Wrong total");
  }

  @Test
  void whatNeverRunsIsFound() {
    run(TRANSFER, HOLD, PLEDGE);
    audit.replied(TIDY, 991);

    assertThat(kinds())
        .containsExactlyInAnyOrder(
            "Lost message", "Lost timer", "Lost monitor", "Lost command", "Wrong total");
  }

  @Test
  void whatRunsEarlyIsFound() {
    run(HOLD, PLEDGE);
    millis += 99;
    release(HOLD);
    release(PLEDGE);

    assertThat(kinds()).containsExactly("Early timer", "Early monitor");
  }

  @Test
  void whatShouldNotRunIsFound() {
    run(HOLD);
    audit.sending(List.of(CANCEL));
    post("a", CANCEL, new Cause.Call(), HOLD.amount());
    audit.refused(CANCEL);
    millis += 100;
    release(HOLD);
    credit(TRANSFER);

    assertThat(kinds())
        .containsExactly("Cancelled timer", "Unwanted delivery", "Unwanted command", "Wrong total");
  }

  @Test
  void whatRunsOutOfOrderIsFound() {
    audit.sending(List.of(NEXT_TRANSFER, TRANSFER));
    run(TRANSFER, NEXT_TRANSFER);
    credit(NEXT_TRANSFER);
    credit(TRANSFER);

    assertThat(kinds()).containsExactly("Overtaken message", "Overtaken command");
  }

  @Test
  void aBrokenSequenceOfEventsIsFound() {
    version = 2;
    run(TIDY);
    offset--;
    run(TIDY);
    offset++;
    millis--;
    version = 1;
    run(CANCEL);

    assertThat(kinds())
        .containsExactly("Doubled event", "Gap in a topic", "Falling time", "Falling version");
  }

  @Test
  void aWrongBalanceOrReplyIsFound() {
    balances.put("a", 999L);
    run(TIDY);
    audit.replied(TIDY, 1000);

    assertThat(kinds()).containsExactly("Wrong balance", "Wrong reply", "Wrong total");
  }

  private void run(Order... orders) {
    audit.sending(List.of(orders));
    for (Order order : orders) post("a", order, new Cause.Call(), -order.amount());
  }

  private void credit(Order transfer) {
    var cause = new Cause.Message(TestBank.NAME, "a");
    post("b", transfer.followUp(Kind.CREDIT, 0), cause, transfer.amount());
  }

  private void release(Order hold) {
    Cause cause = hold.equals(HOLD) ? new Cause.Timer(hold.name()) : new Cause.LeaseEnd(LEASE);
    post("a", hold.followUp(Kind.RELEASE, 0), cause, hold.amount());
  }

  private void post(String account, Order order, Cause cause, long change) {
    var posting =
        new Posting(order, cause.toString(), balances.merge(account, change, Long::sum), version);
    audit.published(
        new TopicEvent<>(++offset, Instant.ofEpochMilli(millis), TestBank.NAME, account, posting),
        lease -> leaseLives);
  }

  private List<String> kinds() {
    audit.close(balances);
    return audit.findings().stream()
        .map(finding -> finding.substring(0, finding.indexOf(':')))
        .toList();
  }
}
