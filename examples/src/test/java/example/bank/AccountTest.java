package example.bank;

import static example.bank.Account.TYPE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.testkit.TestEntities;
import example.bank.Account.Balance;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class AccountTest {
  private final TestEntities bank = TestEntities.of(TYPE);

  @Test
  void aHoldExpires() {
    bank.submit(TYPE, "ada", new Account.Deposit(100));
    bank.submit(TYPE, "ada", new Account.Hold("hotel", 70, Duration.ofDays(7)));

    bank.advance(Duration.ofDays(6));
    assertThat(bank.query(TYPE, "ada", new Account.Show()).available()).isEqualTo(30);

    bank.advance(Duration.ofDays(1));
    assertThat(bank.query(TYPE, "ada", new Account.Show()).available()).isEqualTo(100);
  }

  @Test
  void aCapturedHoldIsPaidAndNeverReturns() {
    bank.submit(TYPE, "ada", new Account.Deposit(100));
    bank.submit(TYPE, "ada", new Account.Hold("hotel", 70, Duration.ofDays(7)));
    assertThat(bank.submit(TYPE, "ada", new Account.Transfer("bo", 40)).accepted()).isFalse();

    bank.submit(TYPE, "ada", new Account.Capture("hotel", "inn"));
    bank.advance(Duration.ofDays(8));

    assertThat(show("ada")).isEqualTo(new Balance(true, 30, 0));
    assertThat(show("inn")).isEqualTo(new Balance(true, 70, 0));
  }

  @Test
  void theLedgerHasBothHalvesOfATransfer() {
    bank.submit(TYPE, "ada", new Account.Deposit(100));
    bank.submit(TYPE, "ada", new Account.Transfer("bo", 40));

    assertThat(bank.events(Account.LEDGER))
        .map(entry -> entry.id() + " " + entry.value())
        .containsExactly("ada 100", "ada -40", "bo 40");
  }

  @Test
  void aCallerCannotPassForATransferNorMoveANegativeAmount() {
    assertThat(bank.submit(TYPE, "eve", new Account.Credit(1000)).accepted()).isFalse();
    assertThatThrownBy(() -> bank.submit(TYPE, "eve", new Account.Transfer("ada", -5)))
        .hasMessageContaining("above zero");
    assertThat(show("eve").available()).isZero();
  }

  @Test
  void anAccountMigratesOnceAtItsNextUse() {
    bank.submit(TYPE, "ada", new Account.Deposit(100));
    bank.deploy(new AccountV2());

    bank.submit(TYPE, "ada", new Account.Transfer("bo", 1));
    bank.submit(TYPE, "ada", new Account.Transfer("bo", 1));

    assertThat(show("ada").available()).isEqualTo(108);
    assertThat(show("bo").available()).isEqualTo(2);
  }

  private Balance show(String id) {
    return bank.query(TYPE, id, new Account.Show());
  }
}
