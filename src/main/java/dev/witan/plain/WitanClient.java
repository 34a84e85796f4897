package dev.witan.plain;

import com.google.common.collect.Streams;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Codec;
import dev.witan.api.Elections;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Machine;
import dev.witan.api.Machines;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Read;
import dev.witan.api.Settings;
import dev.witan.api.StateMachine;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.client.grpc.ClientSystem;
import dev.witan.recipes.ElectedTask;
import dev.witan.recipes.HeldLease;
import dev.witan.recipes.HeldLock;
import dev.witan.recipes.LiveView;
import dev.witan.recipes.LockSpec;
import dev.witan.recipes.PrefixSnapshot;
import dev.witan.recipes.Recipes;
import dev.witan.recipes.Registration;
import dev.witan.recipes.ServiceInstance;
import dev.witan.recipes.Subscription;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/**
 * Witan for plain Java. Make one, share it among threads, and close it at the end. Its calls block,
 * and {@link #async} has the same as stages. A call that fails throws a {@link WitanException},
 * which says whether a write may have happened. Text is UTF-8.
 */
public final class WitanClient implements AutoCloseable {
  private final PlainCalls calls;
  private final Runnable stop;

  private WitanClient(Witan witan, Runnable stop) {
    calls = new PlainCalls(witan);
    this.stop = stop;
  }

  /** As {@link Witan#connect}. It does not wait for a member to answer. */
  public static WitanClient connect(String... endpoints) {
    return connect(ClientSettings.of(endpoints));
  }

  /** With TLS, credentials or another timeout. */
  public static WitanClient connect(ClientSettings settings) {
    return inOwnSystem(system -> Witan.connect(system, settings));
  }

  /** Runs a member in this JVM, as {@link Witan#start} does. Closing the client stops it. */
  public static WitanClient start(Settings settings, Machine... machines) {
    return inOwnSystem(system -> Witan.start(system, settings, machines));
  }

  /** Uses a member or a connection that you have. Closing the client leaves that running. */
  public static WitanClient of(Witan witan) {
    return new WitanClient(witan, () -> {});
  }

  /** The calls that give stages. It closes with this client. */
  public AsyncClient async() {
    return new AsyncClient(calls);
  }

  /** What this client runs on, for its streams, {@code ready()} and {@code stopped()}. */
  public Witan witan() {
    return calls.witan();
  }

  /** Sees every write that was acknowledged before. */
  public Optional<KeyValue> get(String key) {
    return get(ByteString.fromString(key));
  }

  public Optional<KeyValue> get(ByteString key) {
    return calls.get(key).await();
  }

  /** Gives the revision of the write. */
  public long put(String key, String value) {
    return put(key, value, 0);
  }

  /** With a lease other than 0, the key goes when that does. */
  public long put(String key, String value, long lease) {
    return put(ByteString.fromString(key), ByteString.fromString(value), lease);
  }

  public long put(ByteString key, ByteString value, long lease) {
    return calls.put(key, value, lease).await();
  }

  /** Gives how many keys there were. */
  public long delete(String key) {
    return delete(Keys.of(key));
  }

  public long delete(Keys keys) {
    return calls.delete(keys).await();
  }

  public Kv.Committed txn(Transaction transaction) {
    return calls.txn(transaction).await();
  }

  /** Forgets the history before a revision. */
  public void compact(long revision) {
    var unused = calls.compact(revision).await();
  }

  /** All of the keys as they were at one revision, which the page names. It reads them in parts. */
  public Kv.Page range(Keys keys) {
    return range(Read.of(keys));
  }

  public Kv.Page range(Read read) {
    return calls.range(read).await();
  }

  /**
   * Like {@link #range}, but reads each part as the stream needs it, so it suits any size. The
   * stream throws {@code COMPACTED} if its revision is compacted meanwhile.
   */
  public Stream<KeyValue> scan(Keys keys) {
    return scan(Read.of(keys));
  }

  public Stream<KeyValue> scan(Read read) {
    return Streams.stream(new RangeIterator(calls, read));
  }

  /**
   * PlainCalls the listener with each whole revision from now on, and when it turns stale or
   * current. Returns once the watch has started.
   */
  public Subscription watch(Keys keys, Consumer<Watches.Update> listener) {
    return watch(keys, 0, listener);
  }

  /** From a revision on, such as the one after a page's. */
  public Subscription watch(Keys keys, long fromRevision, Consumer<Watches.Update> listener) {
    var started = new CompletableFuture<Long>();
    Source<Watches.Update, CompletionStage<Long>> updates =
        witan()
            .follow(keys, fromRevision)
            .map(
                update -> {
                  if (update instanceof Watches.Started start)
                    started.complete(start.fromRevision());
                  return update;
                })
            .mapMaterializedValue(unused -> started);
    return calls
        .start(false, () -> calls.recipes().subscribe(updates, listener))
        .undoneBy(Subscription::close)
        .await();
  }

  /** Grants a lease, and renews it until it is closed. */
  public HeldLease hold(Duration ttl) {
    return calls.hold(ttl).await();
  }

  /** Grants a lease that expires unless you renew it. */
  public Leases.Granted grant(Duration ttl) {
    return calls.grant(ttl).await();
  }

  public Leases.Granted renew(long lease) {
    return calls.renew(lease).await();
  }

  /** Succeeds too if the lease has ended already. */
  public void revoke(long lease) {
    var unused = calls.revoke(lease).await();
  }

  public List<MemberInfo> members() {
    return calls.members().await();
  }

  /** A refusal or a lost leader is an outcome, and is not thrown. */
  public MembershipOutcome change(MembershipChange change) {
    return change(MembershipRequest.of(change));
  }

  public MembershipOutcome change(MembershipRequest request) {
    return calls.change(request).await();
  }

  public <C, R> BlockingEntity<C, R> entity(EntityType<C, R> type, String id) {
    return new BlockingEntity<>(calls, witan().entity(type, id));
  }

  public <E> BlockingTopic<E> topic(Topic<E> topic) {
    return new BlockingTopic<>(calls, witan().topic(topic));
  }

  /** As {@link Machines.Submit}. */
  public <C, R> R submit(StateMachine<?, C, R> machine, C command) {
    return calls.reply(true, () -> witan().machine(machine).submit(command)).await();
  }

  /** As {@link Machines.Query}. */
  public <C, R> R query(StateMachine<?, C, R> machine, C command) {
    return calls.reply(false, () -> witan().machine(machine).query(command)).await();
  }

  /** Takes the {@linkplain LockSpec#exclusive exclusive} lock of this name. */
  public HeldLock lock(String name, Duration maxWait) {
    return lock(LockSpec.exclusive(name), maxWait);
  }

  /**
   * Waits for the lock, through outages too. A caller that throws has left the queue.
   *
   * @throws WitanException with the reason {@code BUSY} if others held it for the whole wait
   */
  public HeldLock lock(LockSpec lock, Duration maxWait) {
    return calls.lock(lock, maxWait).await();
  }

  public Optional<HeldLock> tryLock(String name, Duration maxWait) {
    return tryLock(LockSpec.exclusive(name), maxWait);
  }

  /** Empty in place of {@code BUSY}. The wait may be zero. */
  public Optional<HeldLock> tryLock(LockSpec lock, Duration maxWait) {
    return calls.tryLock(lock, maxWait).await();
  }

  /** Stands in an election, in which others see {@code value} while this process leads. */
  public ElectedTask whileElected(String election, String value, ElectedTask.Task task) {
    return whileElected(LockSpec.election(election, value), task);
  }

  /**
   * Runs the task whenever this process is elected. The task is interrupted if the leadership is
   * lost. When it ends, for any reason, this process resigns and stands again.
   *
   * @throws WitanException unless a quorum answers now, and the election's keys may be read
   */
  public ElectedTask whileElected(LockSpec election, ElectedTask.Task task) {
    var unused =
        calls.start(false, () -> calls.recipes().check(election).thenApply(keys -> true)).await();
    return calls.recipes().whileElected(election, task);
  }

  public Optional<Elections.Leader> leader(String election) {
    return calls.leader(election).await();
  }

  /** Returns once the keys under the prefix have been read, and then follows them. */
  public LiveView view(String prefix) {
    return view(prefix, snapshot -> {});
  }

  /** The listener gets the first snapshot and each that differs. A slow one skips to the latest. */
  public LiveView view(String prefix, Consumer<PrefixSnapshot> listener) {
    return calls
        .start(false, () -> calls.recipes().view(Keys.prefix(prefix), listener))
        .undoneBy(LiveView::close)
        .await();
  }

  /** Returns once the instance is listed. */
  public Registration register(ServiceInstance instance) {
    return calls
        .start(false, () -> calls.recipes().register(instance))
        .undoneBy(Registration::close)
        .await();
  }

  /** As {@link Recipes#lookup}. */
  public List<InetSocketAddress> lookup(String service) {
    return calls.lookup(service).await();
  }

  /** As {@link Recipes#update}. The function runs on another thread. */
  public <T> T update(String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    return calls.update(key, codec, initial, change).await();
  }

  /**
   * Closes its elected tasks, registrations, views and subscriptions. Locks and leases that are
   * still open are lost, and left to expire, since their holders may still be working.
   */
  @Override
  public void close() {
    calls.recipes().close();
    if (!calls.closed().getAndSet(true)) stop.run();
    calls.failUnanswered();
  }

  private static WitanClient inOwnSystem(Function<ActorSystem<?>, Witan> attach) {
    ActorSystem<Void> system = ClientSystem.create("witan-client");
    try {
      Witan witan = attach.apply(system);
      return new WitanClient(
          witan,
          () -> {
            // A fault that stopped the member has been logged, and stopped() has it.
            witan.stop().exceptionally(fault -> Done.done()).toCompletableFuture().join();
            terminate(system);
          });
    } catch (RuntimeException e) {
      terminate(system);
      throw e;
    }
  }

  private static void terminate(ActorSystem<?> system) {
    system.terminate();
    system.getWhenTerminated().toCompletableFuture().join();
  }
}
