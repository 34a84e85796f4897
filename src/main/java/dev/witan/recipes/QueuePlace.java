package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Claim;
import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.client.ContenderKeys;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.watch.WatchCursor;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** One contender's key in the queue of a lock, and who is ahead of it. */
record QueuePlace(Retries retries, LockSpec lock, Claim claim, boolean cameFirst) {
  private static final int PAGE = 512;

  /** The contender cannot win until one of these keys has gone. None means that it has won. */
  record Blockers(Set<ByteString> keys, long revision) {}

  /** Harmless to repeat, and a try that is applied after the lease has ended fails. */
  static CompletionStage<QueuePlace> enter(Retries retries, LockSpec lock, long lease) {
    ByteString key = ContenderKeys.of(lock.name, lease);
    var entry =
        Transaction.of(
            Transaction.when(Condition.absent(Keys.of(key)))
                .then(new Op.Put(key, lock.value, lease)),
            Read.of(Keys.of(key)).withoutValues(),
            Read.of(ContenderKeys.all(lock.name)).withLimit(1).withoutValues());
    return retries
        .repeatable(Rpc.TXN, KvWire.txn(entry))
        .thenApply(
            done ->
                new QueuePlace(
                    retries,
                    lock,
                    new Claim(
                        lock.name,
                        key,
                        lease,
                        done.getResponses(1).getResponseRange().getKvs(0).getCreateRevision()),
                    done.getResponses(2).getResponseRange().getCount() == 1));
  }

  CompletionStage<Blockers> blockers() {
    return blockersUpTo(claim.fencingToken(), 0, new HashSet<>());
  }

  /** Emits once one of them has gone. */
  Source<?, ?> departureOf(Blockers blockers) {
    // With one holder at a time, a release so wakes only the next in line.
    Keys watched =
        blockers.keys().size() == 1
            ? Keys.of(blockers.keys().iterator().next())
            : ContenderKeys.all(lock.name);
    return WatchCursor.events(retries.backend(), watched, blockers.revision() + 1)
        .collectType(Watches.Removed.class)
        .filter(removed -> blockers.keys().contains(removed.key()));
  }

  /**
   * Reads from the nearest ahead on. Keys ahead only ever go, so the pages need not be of one
   * revision, and a watch from the first page's misses nothing.
   */
  private CompletionStage<Blockers> blockersUpTo(
      long createRevision, long firstRead, Set<ByteString> sharers) {
    int limit = Math.min(PAGE, lock.holders) + 1;
    RangeRequest read =
        ContenderKeys.byArrival(lock.name, SortOrder.DESCEND, limit)
            .setMaxCreateRevision(createRevision)
            .build();
    return retries
        .repeatable(Rpc.RANGE, read)
        .thenCompose(
            page -> {
              long revision = firstRead == 0 ? page.getHeader().getRevision() : firstRead;
              List<KeyValue> entries = ContenderKeys.in(lock.name, page);
              if (firstRead == 0
                  && (entries.isEmpty() || !entries.get(0).key().equals(claim.key())))
                throw new WitanException(
                    Failed.Reason.LEASE_GONE,
                    "The place in the queue of %s was lost".formatted(lock));
              for (KeyValue ahead : firstRead == 0 ? entries.subList(1, entries.size()) : entries) {
                if (!ahead.value().equals(lock.value))
                  return completedFuture(new Blockers(Set.of(ahead.key()), revision));
                sharers.add(ahead.key());
                if (sharers.size() == lock.holders)
                  return completedFuture(new Blockers(sharers, revision));
              }
              return entries.size() < limit
                  ? completedFuture(new Blockers(Set.of(), revision))
                  : blockersUpTo(entries.get(limit - 1).createRevision() - 1, revision, sharers);
            });
  }
}
