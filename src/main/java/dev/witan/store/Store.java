package dev.witan.store;

import com.google.protobuf.Message;
import dev.witan.store.auth.AccessChanges;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.AnswerPart;
import dev.witan.store.kv.Keyspace;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.Pin;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.store.kv.TxnCost;
import dev.witan.store.kv.TxnPath;
import dev.witan.store.kv.Values;
import dev.witan.store.kv.Writes;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.values.NoValues;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A multi-version key-value store with etcd's semantics. The same commands always give the same
 * results. One thread at a time may call it; others read its {@linkplain #view() views}.
 */
public final class Store implements AutoCloseable {
  private final Keyspace keyspace;
  private final LeaseWrites leases;

  private TxnPath.Bounds bounds = TxnPath.Bounds.ALL;

  /** An empty one, over an empty engine. */
  public Store(ValueEngine engine, long cacheBytes) {
    this(new Keyspace(new Values(engine, cacheBytes), 1, -1));
  }

  Store(Keyspace keyspace) {
    this.keyspace = keyspace;
    leases = new LeaseWrites(keyspace);
  }

  /** False for a command of a later version, whose action or options this one would pass over. */
  public static boolean knows(Command command) {
    return command.getActionCase() != Command.ActionCase.ACTION_NOT_SET
        && command.getUnknownFields().getSerializedSize() == 0
        && !(command.hasAccess()
            && command.getAccess().getChangeCase() == AccessChange.ChangeCase.CHANGE_NOT_SET);
  }

  /**
   * Returns the response to the command's request, with only the revision in its header. Whoever
   * wants to read it opens it before the next {@link #collect}. A failure changes nothing. No
   * {@linkplain #knows known} command throws, since that would stop every member for good.
   *
   * @throws EngineException if this member's disk fails, after which the store is of no use
   */
  public Result<Answer> apply(Command command) {
    return apply(command, new Writes(keyspace, true));
  }

  /**
   * The same, for a command that nobody here waits for, which spares the views that an answer
   * needs.
   */
  public void applyUnanswered(Command command) {
    var unused = apply(command, new Writes(keyspace, false));
  }

  private Result<Answer> apply(Command command, Writes writes) {
    Optional<RpcError> refusal = denial(command).or(() -> Alarms.refusal(keyspace.alarms, command));
    if (refusal.isPresent()) return Result.failed(refusal.get());
    StoreView before = keyspace.peek();
    return switch (command.getActionCase()) {
      case PUT -> answer(put(command.getPut(), before, writes), before, command);
      case DELETE_RANGE ->
          answer(delete(command.getDeleteRange(), before, writes), before, command);
      case TXN ->
          answer(
              TxnPath.choose(before, command.getTxn(), bounds, keyspace.values::read)
                  .map(writes::txn),
              before,
              command);
      default -> applyBesideKeys(command, before).map(Answer::of);
    };
  }

  /**
   * Follows the cluster's protocol version. From 2 on, what a write reads and answers is bounded.
   */
  public void follow(int protocolVersion) {
    bounds = protocolVersion >= 2 ? TxnPath.Bounds.ALL : TxnPath.Bounds.KEYS;
  }

  private Result<Message> applyBesideKeys(Command command, StoreView before) {
    return switch (command.getActionCase()) {
      case COMPACT -> compact(command.getCompact().getRevision());
      case BUMP_REVISION -> compact(keyspace.skip(command.getBumpRevision()));
      case LEASE_GRANT -> leases.grant(command.getLeaseGrant(), command.getCaller());
      case LEASE_REVOKE -> leases.revoke(command.getLeaseRevoke().getID());
      case LEASE_RENEWALS -> Result.ok(leases.renew(command.getLeaseRenewals()));
      case LEASE_EXPIRIES -> Result.ok(leases.expire(command.getLeaseExpiries()));
      case LEASE_CHECKPOINTS -> Result.ok(leases.checkpoint(command.getLeaseCheckpoints()));
      case ALARM -> Result.ok(Alarms.apply(keyspace, command.getAlarm()));
      case ACCESS -> changeAccess(command.getAccess());
      case MACHINE,
          ENTITY,
          MACHINE_TICK,
          ACKNOWLEDGE,
          UNSUBSCRIBE,
          RETIRE,
          RESOLVE,
          CODE_CHANGES_SAVED ->
          keyspace.machines.apply(
              command, before.userOf(command.getCaller()), before, before::holds);
      case PERSIST ->
          Result.ok(
              keyspace.machines.persist(
                  command.getPersist(), id -> mayPersist(command, id, before), before));
      case HASH_CHECK, HASH_REPORT -> Result.ok(keyspace.header());
      case PUT, DELETE_RANGE, TXN, ACTION_NOT_SET ->
          throw new IllegalArgumentException("A command of no known kind");
    };
  }

  /** Moves to the {@link FirstRevision} of a new cluster, and compacts all history. */
  public void beginAt(long clockMicros) {
    long revision = keyspace.revision();
    keyspace.compact(keyspace.skip(FirstRevision.of(revision, clockMicros) - revision));
    keyspace.machines.edit(
        states -> states.refounded(offset -> FirstRevision.of(offset, clockMicros)));
  }

  /** To be called with the time of each entry, before that is applied. */
  public void advanceTime(long millis) {
    keyspace.machines.advanceTime(millis);
  }

  /**
   * The store as it is now, in constant time. Hand it to other threads through a volatile field, a
   * queue or the like. Later writes copy the tree nodes they touch, so take one view per batch.
   */
  public StoreView view() {
    keyspace.values.engine.commit();
    return keyspace.freeze();
  }

  /**
   * Frees a bounded slice of compacted history, and tells whether more remains. Only {@link
   * StoreView#bytes()} shows how far this has got.
   */
  public boolean sweep() {
    return keyspace.sweep();
  }

  /**
   * Deletes a bounded slice of the swept values that no reader can name, and tells whether more are
   * due. Views from before the compaction may then fail to open, so publish a later one first.
   */
  public boolean collect() {
    return keyspace.collect();
  }

  /** Ends every reader, and closes the engine. Any thread may call it. */
  @Override
  public void close() {
    keyspace.values.views.endAll(StoreErrors.STORE_CLOSED);
    keyspace.values.engine.close();
  }

  /** How many versions of keys have been swept since the last call. */
  public long takeFreedVersions() {
    return keyspace.takeFreedVersions();
  }

  /** Sweeps two changes for each one written, so that a run of writes cannot outpace sweeping. */
  public void keepPace() {
    keyspace.keepPace();
  }

  /**
   * Gives the store the code of its machines.
   *
   * @throws MachineException if a version that is in effect is not among them
   */
  public void use(MachineCatalog machines) {
    machines.requireAllOf(keyspace.machines.states());
    useIfNeeded(machines);
  }

  /** The same, but it is only an entry that needs a missing version which throws. */
  public void useIfNeeded(MachineCatalog machines) {
    keyspace.machines.use(machines);
  }

  /**
   * To be called at each configuration in the log, which says what versions the members have.
   *
   * @throws MachineException if one takes effect that this member no longer has
   */
  public void upgradeMachines(Configuration members, Consumer<String> news) {
    keyspace.machines.upgrade(members, news);
  }

  /** The leases that were granted, renewed, checkpointed or ended since the last call. */
  public List<Long> takeTouchedLeases() {
    return leases.takeTouched();
  }

  private Optional<RpcError> denial(Command command) {
    return command.hasCaller() && keyspace.access.isEnabled()
        ? keyspace.peek().refusal(command.getCaller(), rights -> rights.may(command))
        : Optional.empty();
  }

  private static boolean mayPersist(Command command, String id, StoreView view) {
    return !command.hasCaller()
        || view.refusal(command.getCaller(), rights -> rights.mayPersist(id)).isEmpty();
  }

  private Result<Message> changeAccess(AccessChange change) {
    return new AccessChanges(keyspace.access)
        .apply(change)
        .map(
            next -> {
              if (next.isEnabled() != keyspace.access.isEnabled()) keyspace.machines.authSwitched();
              keyspace.access = next;
              return keyspace.header();
            });
  }

  private Result<AnswerPart> put(PutRequest request, StoreView before, Writes writes) {
    if (Writes.lacksLease(before, request)) return Result.failed(StoreErrors.LEASE_NOT_FOUND);
    if (Writes.lacksKey(before, request)) return Result.failed(StoreErrors.KEY_NOT_FOUND);
    return Result.ok(writes.put(request));
  }

  private Result<AnswerPart> delete(DeleteRangeRequest request, StoreView before, Writes writes) {
    boolean fits =
        bounds != TxnPath.Bounds.ALL
            || !request.getPrevKv()
            || TxnCost.hasSmallAnswer(
                before, List.of(RequestOp.newBuilder().setRequestDeleteRange(request).build()));
    return fits
        ? Result.ok(writes.delete(request))
        : Result.failed(StoreErrors.WRITE_ANSWER_TOO_LARGE);
  }

  private Result<Answer> answer(Result<AnswerPart> written, StoreView before, Command command) {
    return written.map(
        part ->
            StoredAnswer.of(part, () -> pinFor(command.getTxn(), before), StoredAnswer.Kind.WRITE));
  }

  private Pin pinFor(TxnRequest txn, StoreView before) {
    long from =
        Math.max(before.compactRevision(), TxnPath.earliestRevision(txn, before.revision()));
    var pin =
        new Pin(keyspace.values, OpenView.Use.READER, from, keyspace.revision(), before.totals());
    pin.charged.set(IndexWeights.ofViewsWithin(txn));
    return pin;
  }

  private Result<Message> compact(long revision) {
    StoreView state = keyspace.peek();
    if (revision <= state.compactRevision()) return Result.failed(StoreErrors.COMPACTED);
    if (revision > state.revision()) return Result.failed(StoreErrors.FUTURE_REVISION);
    keyspace.compact(revision);
    return Result.ok(CompactionResponse.newBuilder().setHeader(state.header()).build());
  }

  /** Stands in until there is a store. */
  public static StoreView emptyView() {
    return new Store(new NoValues(), 0).view();
  }
}
