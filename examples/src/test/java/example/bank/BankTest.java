package example.bank;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.util.ArrayList;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.Test;

class BankTest {
  @Test
  void paymentsRunOnceThoughTheLeaderDiesAndEachIsRepeated() {
    try (TestCluster cluster = TestCluster.builder().machines(Account.TYPE).start()) {
      var bank = new Bank(cluster.client());
      join(bank.deposit("ada", 1000));

      var payments = new ArrayList<CompletionStage<Account.Balance>>();
      for (int order = 0; order < 200; order++) {
        if (order == 100) cluster.leader().crash();
        payments.add(bank.pay("order " + order % 100, "ada", "bo", 3));
      }
      payments.forEach(BankTest::join);

      cluster.await("every credit", () -> join(bank.balance("bo")).available() == 300);
      assertThat(join(bank.balance("ada")).available()).isEqualTo(700);
    }
  }

  @Test
  void theAuditorResumesAfterWhatItAcknowledged() {
    try (TestCluster cluster = TestCluster.builder().size(1).machines(Account.TYPE).start()) {
      var bank = new Bank(cluster.member(0).embedded());
      join(bank.deposit("ada", 1));
      join(bank.deposit("ada", 2));
      var seen = new CopyOnWriteArrayList<Long>();
      join(
          bank.audit(entry -> seen.add(entry.value()))
              .take(2)
              .runWith(Sink.ignore(), cluster.system()));

      join(bank.deposit("ada", 3));
      seen.clear();
      join(
          bank.audit(entry -> seen.add(entry.value()))
              .take(1)
              .runWith(Sink.ignore(), cluster.system()));

      assertThat(seen).containsExactly(3L);
    }
  }

  @Test
  void aVersionRollsOutWhileTheBankServes() {
    try (TestCluster cluster = TestCluster.builder().machines(Account.TYPE).start()) {
      var bank = new Bank(cluster.client());
      join(bank.deposit("ada", 100));

      for (TestMember member : cluster.members()) {
        assertThat(join(bank.balance("ada")).available()).isEqualTo(100);
        member.restartWith(new Account(), new AccountV2());
      }

      cluster.await("version 2", () -> join(bank.balance("ada")).available() == 110);
    }
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(40, TimeUnit.SECONDS).join();
  }
}
