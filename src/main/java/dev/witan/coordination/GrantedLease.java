package dev.witan.coordination;

import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.Renewal;
import java.util.concurrent.CompletionStage;

/** One of Witan's leases, and the way to the store that granted it. */
record GrantedLease(Client client, Renewal renewal) {
  long lease() {
    return renewal.granted().lease();
  }

  boolean isAlive() {
    return renewal.isAlive();
  }

  /** Gives the result of the last step, which must be a read, with the revision it was read at. */
  CompletionStage<Kv.Page> run(Transaction txn) {
    return client
        .txn(txn)
        .thenApply(
            reply -> {
              if (reply instanceof Failed failed)
                throw new WitanException(failed.reason(), failed.message());
              var done = (Kv.Committed) reply;
              var page = (Kv.Page) done.results().get(done.results().size() - 1);
              return new Kv.Page(page.entries(), page.count(), page.more(), done.revision());
            });
  }
}
