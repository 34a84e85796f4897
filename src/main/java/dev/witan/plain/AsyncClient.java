package dev.witan.plain;

import dev.witan.api.Codec;
import dev.witan.api.Elections;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Read;
import dev.witan.api.StateMachine;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityType;
import dev.witan.recipes.HeldLease;
import dev.witan.recipes.HeldLock;
import dev.witan.recipes.LockSpec;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.UnaryOperator;
import org.apache.pekko.Done;
import org.apache.pekko.util.ByteString;

/**
 * The calls of {@link WitanClient}, as stages that fail with a {@link WitanException}. They
 * complete on a small pool apart from Witan's own threads. Calls run side by side, in any order.
 * Cancelling a lock's own stage leaves its queue.
 */
public final class AsyncClient {
  private final PlainCalls calls;

  AsyncClient(PlainCalls calls) {
    this.calls = calls;
  }

  public CompletionStage<Optional<KeyValue>> get(String key) {
    return get(ByteString.fromString(key));
  }

  public CompletionStage<Optional<KeyValue>> get(ByteString key) {
    return calls.get(key).stage();
  }

  public CompletionStage<Long> put(String key, String value) {
    return put(key, value, 0);
  }

  public CompletionStage<Long> put(String key, String value, long lease) {
    return put(ByteString.fromString(key), ByteString.fromString(value), lease);
  }

  public CompletionStage<Long> put(ByteString key, ByteString value, long lease) {
    return calls.put(key, value, lease).stage();
  }

  public CompletionStage<Long> delete(String key) {
    return delete(Keys.of(key));
  }

  public CompletionStage<Long> delete(Keys keys) {
    return calls.delete(keys).stage();
  }

  public CompletionStage<Kv.Committed> txn(Transaction transaction) {
    return calls.txn(transaction).stage();
  }

  public CompletionStage<Done> compact(long revision) {
    return calls.compact(revision).stage();
  }

  public CompletionStage<Kv.Page> range(Keys keys) {
    return range(Read.of(keys));
  }

  public CompletionStage<Kv.Page> range(Read read) {
    return calls.range(read).stage();
  }

  public CompletionStage<HeldLease> hold(Duration ttl) {
    return calls.hold(ttl).stage();
  }

  public CompletionStage<Leases.Granted> grant(Duration ttl) {
    return calls.grant(ttl).stage();
  }

  public CompletionStage<Leases.Granted> renew(long lease) {
    return calls.renew(lease).stage();
  }

  public CompletionStage<Done> revoke(long lease) {
    return calls.revoke(lease).stage();
  }

  public CompletionStage<List<MemberInfo>> members() {
    return calls.members().stage();
  }

  public CompletionStage<MembershipOutcome> change(MembershipChange change) {
    return change(MembershipRequest.of(change));
  }

  public CompletionStage<MembershipOutcome> change(MembershipRequest request) {
    return calls.change(request).stage();
  }

  public <C, R> AsyncEntity<C, R> entity(EntityType<C, R> type, String id) {
    return new AsyncEntity<>(calls, calls.witan().entity(type, id));
  }

  public <C, R> CompletionStage<R> submit(StateMachine<?, C, R> machine, C command) {
    return calls.reply(true, () -> calls.witan().machine(machine).submit(command)).stage();
  }

  public <C, R> CompletionStage<R> query(StateMachine<?, C, R> machine, C command) {
    return calls.reply(false, () -> calls.witan().machine(machine).query(command)).stage();
  }

  public CompletionStage<HeldLock> lock(String name, Duration maxWait) {
    return lock(LockSpec.exclusive(name), maxWait);
  }

  public CompletionStage<HeldLock> lock(LockSpec lock, Duration maxWait) {
    return calls.lock(lock, maxWait).stage();
  }

  public CompletionStage<Optional<HeldLock>> tryLock(String name, Duration maxWait) {
    return tryLock(LockSpec.exclusive(name), maxWait);
  }

  public CompletionStage<Optional<HeldLock>> tryLock(LockSpec lock, Duration maxWait) {
    return calls.tryLock(lock, maxWait).stage();
  }

  public CompletionStage<Optional<Elections.Leader>> leader(String election) {
    return calls.leader(election).stage();
  }

  public CompletionStage<List<InetSocketAddress>> lookup(String service) {
    return calls.lookup(service).stage();
  }

  public <T> CompletionStage<T> update(
      String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    return calls.update(key, codec, initial, change).stage();
  }
}
