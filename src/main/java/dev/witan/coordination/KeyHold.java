package dev.witan.coordination;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Throwables;
import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.coordination.lease.LeaseException;
import org.apache.pekko.pattern.Patterns;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One owner's hold on one key. Its operations run one after another, and each is safe even if an
 * earlier one that timed out is applied later. What it learns of the key may come in any order, so
 * it goes by revisions.
 */
final class KeyHold {
  private static final Duration RETRY = Duration.ofMillis(100);

  /**
   * Pekko's singleton gets an answer through several threads and a loss directly, and ignores a
   * loss that comes first. After a pause both are due at once, so the answer gets this head start.
   */
  private static final Duration HEAD_START = Duration.ofMillis(50);

  private static final Set<Failed.Reason> PASSING =
      Set.of(Failed.Reason.UNAVAILABLE, Failed.Reason.OVERLOADED, Failed.Reason.LEASE_GONE);

  /** The token is the revision of the write that won the key. */
  private record Held(
      GrantedLease granted, long token, Set<Consumer<Optional<Throwable>>> onLost) {}

  private final Session session;
  private final String key;
  private final String owner;

  private volatile @Nullable Held held;

  /** That of the latest try for the key. */
  private @Nullable GrantedLease granted;

  /** The latest write of ours that was seen. */
  private @Nullable KeyValue written;

  /** The latest revision at which the key is known not to have been ours. */
  private long notOursAt;

  private CompletableFuture<?> queue = completedFuture(true);
  private CompletableFuture<?> lossTold = completedFuture(true);
  private CompletableFuture<?> answered = completedFuture(true);

  KeyHold(Session session, String key, String owner) {
    this.session = session;
    this.key = key;
    this.owner = owner;
  }

  OptionalLong fencingToken() {
    Held now = held;
    return now != null && now.granted().isAlive()
        ? OptionalLong.of(now.token())
        : OptionalLong.empty();
  }

  CompletionStage<Boolean> acquire(Consumer<Optional<Throwable>> onLost) {
    return operate(
        answer ->
            session
                .granted()
                .thenCompose(
                    current ->
                        answer.isDone()
                            ? completedFuture(false)
                            : current
                                .run(take(current))
                                .thenApply(page -> settle(current, page, onLost, answer))));
  }

  synchronized CompletionStage<Boolean> release() {
    held = null;
    // An acquisition that was asked for earlier may yet succeed.
    inTurn(
        () -> {
          held = null;
          return completedFuture(true);
        });
    return operate(answer -> remove().thenApply(gone -> gone && answer.complete(true)));
  }

  /** Completes once the latest operation has been answered. */
  synchronized CompletableFuture<?> answered() {
    return answered;
  }

  /** The key was like this, or absent, at a revision. */
  synchronized void saw(@Nullable KeyValue entry, long revision) {
    if (entry != null && isOurs(entry)) {
      if (written == null || written.modRevision() < entry.modRevision()) written = entry;
      notOursAt = Math.max(notOursAt, entry.createRevision() - 1);
    } else {
      notOursAt = Math.max(notOursAt, revision);
    }
    Held now = held;
    if (now != null && notOursAt > now.token()) lose(now, "its key was deleted or overwritten");
  }

  synchronized void ended(GrantedLease over, String why) {
    Held now = held;
    if (now != null && now.granted().equals(over)) lose(now, why);
  }

  /** A key that is not held would be renewed with the others for ever. */
  synchronized void tidy() {
    if (held == null && queue.isDone() && standing() != null) inTurn(this::remove);
  }

  private boolean isOurs(KeyValue entry) {
    return granted != null && entry.lease() == granted.lease() && entry.text().equals(owner);
  }

  /** Our write, if for all we know it stands and is being renewed. */
  private @Nullable KeyValue standing() {
    boolean renewed = granted != null && granted.isAlive();
    return renewed && written != null && isOurs(written) && written.modRevision() > notOursAt
        ? written
        : null;
  }

  /** Writing a key that is ours already voids any deletion that is still on its way. */
  private synchronized Transaction take(GrantedLease current) {
    Held now = held;
    if (now != null && !now.granted().equals(current)) lose(now, "it was not renewed in time");
    granted = current;
    Op write = Op.put(key, owner).withLease(current.lease());
    Transaction again =
        Transaction.when(
                Condition.valueIs(key, owner),
                new Condition.OnField(
                    Keys.of(key), Condition.Field.LEASE, Condition.Relation.EQUAL, current.lease()))
            .then(write);
    // Lease time stands still in an outage, so our key may outlast the lease that we gave up.
    if (written != null)
      again = again.otherwise(Transaction.when(Condition.unchanged(written)).then(write));
    return Transaction.of(
        Transaction.when(Condition.absent(key)).then(write).otherwise(again), Op.get(key));
  }

  /** False if it has to be tried again. */
  private synchronized boolean settle(
      GrantedLease current,
      Kv.Page page,
      Consumer<Optional<Throwable>> onLost,
      CompletableFuture<Boolean> answer) {
    KeyValue entry = page.entries().get(0);
    saw(entry, page.revision());
    if (!isOurs(entry)) return answer.complete(false);
    if (!current.isAlive() || notOursAt > entry.modRevision()) return false;
    // Nobody is to hear of the last loss after this win.
    if (!lossTold.isDone()) return false;
    Held before = held;
    Held now =
        before != null ? before : new Held(current, entry.modRevision(), new LinkedHashSet<>());
    held = now;
    // A caller who was told of a timeout does not know that it holds the lease.
    if (answer.complete(true)) now.onLost().add(onLost);
    else held = before;
    return true;
  }

  /**
   * False if the key has to be tried again. Under a lease that was given up it is left to expire:
   * Pekko's singleton releases as soon as it hears of the loss, while its actor is still stopping.
   */
  private synchronized CompletionStage<Boolean> remove() {
    if (granted == null || !granted.isAlive()) return completedFuture(true);
    KeyValue ours = standing();
    Transaction txn =
        ours == null
            ? Transaction.of(Op.get(key))
            : Transaction.of(
                Transaction.when(Condition.unchanged(ours)).then(Op.delete(key)), Op.get(key));
    return granted.run(txn).thenApply(this::isGone);
  }

  private synchronized boolean isGone(Kv.Page page) {
    saw(page.entries().isEmpty() ? null : page.entries().get(0), page.revision());
    return standing() == null;
  }

  private void lose(Held lost, String why) {
    held = null;
    Optional<Throwable> cause =
        Optional.of(new LeaseException("The lease on %s is lost: %s".formatted(key, why)));
    lossTold =
        Patterns.after(
                HEAD_START,
                session.system,
                () -> {
                  lost.onLost().forEach(callback -> tell(callback, cause));
                  return completedFuture(true);
                })
            .toCompletableFuture();
  }

  private void tell(Consumer<Optional<Throwable>> callback, Optional<Throwable> cause) {
    try {
      callback.accept(cause);
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(WitanLease.class)
          .error("A callback of the lease on {} threw", key, e);
    }
  }

  /** Tries in turn until the attempt has completed the answer, or time is up. */
  private synchronized CompletionStage<Boolean> operate(
      Function<CompletableFuture<Boolean>, CompletionStage<Boolean>> attempt) {
    CompletableFuture<Boolean> answer = session.inTime();
    answered = answer;
    inTurn(() -> persist(() -> attempt.apply(answer), answer));
    // The caller's code must run neither under our lock nor on the connection's thread.
    var told = new CompletableFuture<Boolean>();
    var unused =
        answer.whenCompleteAsync(
            (value, failure) -> {
              if (failure == null) told.complete(value);
              else told.completeExceptionally(failure);
            },
            session.system.executionContext());
    return told;
  }

  private CompletionStage<Boolean> persist(
      Supplier<CompletionStage<Boolean>> attempt, CompletableFuture<Boolean> answer) {
    if (answer.isDone()) return completedFuture(true);
    return attempt
        .get()
        .exceptionally(
            failure ->
                !PASSING.contains(Session.reason(failure))
                    && answer.completeExceptionally(
                        new LeaseException(Throwables.getRootCause(failure).getMessage())))
        .thenCompose(
            done ->
                done
                    ? completedFuture(true)
                    : Patterns.after(RETRY, session.system, () -> persist(attempt, answer)));
  }

  private synchronized void inTurn(Supplier<CompletionStage<Boolean>> operation) {
    queue =
        queue
            .handle((done, failure) -> true)
            .thenComposeAsync(ready -> operation.get(), session.system.executionContext());
  }
}
