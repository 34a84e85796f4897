package example.bank;

import dev.witan.Witan;
import dev.witan.api.Machines.Reply;
import dev.witan.api.entity.EntityRef;
import dev.witan.api.entity.TopicEvent;
import dev.witan.api.entity.TopicRef;
import example.bank.Account.Balance;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.stream.javadsl.Source;

/** What a service does with accounts, alike on an embedded member and over a connection. */
public record Bank(Witan witan) {
  /** The order's number makes it safe to call again, after a timeout or a crash of this service. */
  public CompletionStage<Balance> pay(String order, String from, String to, long amount) {
    EntityRef<Account.Command, Balance> payer = witan.entity(Account.TYPE, from);
    return payer.submit(new Account.Transfer(to, amount), order).thenApply(Reply::orThrow);
  }

  public CompletionStage<Balance> deposit(String id, long amount) {
    return witan
        .entity(Account.TYPE, id)
        .submit(new Account.Deposit(amount))
        .thenApply(Reply::orThrow);
  }

  public CompletionStage<Balance> balance(String id) {
    return witan.entity(Account.TYPE, id).query(new Account.Show()).thenApply(Reply::orThrow);
  }

  /**
   * Hands each entry to the auditor, and gives its offset. A new run goes on where the last
   * stopped.
   */
  public Source<Long, ?> audit(Consumer<TopicEvent<Long>> auditor) {
    TopicRef<Long> ledger = witan.topic(Account.LEDGER);
    return ledger
        .subscribe("auditor")
        .mapAsync(
            1,
            entry -> {
              auditor.accept(entry);
              return ledger.acknowledge("auditor", entry.offset()).thenApply(ack -> entry.offset());
            });
  }
}
