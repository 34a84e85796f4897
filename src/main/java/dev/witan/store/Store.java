package dev.witan.store;

import com.google.protobuf.Message;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.MachineRequest;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A multi-version key-value store with etcd's semantics. The same commands always give the same
 * results. One thread at a time may call it; others read its {@linkplain #view() views}.
 */
public final class Store {
  private final Keyspace keyspace;
  private final LeaseWrites leases;
  private MachineCatalog catalog = MachineCatalog.EMPTY;

  public Store() {
    this(new Keyspace(1, -1));
  }

  Store(Keyspace keyspace) {
    this.keyspace = keyspace;
    leases = new LeaseWrites(keyspace);
  }

  /**
   * Reads what {@link StoreView#writeTo} wrote, and not a byte more. Its reads are small, so the
   * stream should be buffered.
   */
  public static Store readFrom(InputStream in) throws IOException {
    return StoreCodec.read(in, loader -> {});
  }

  /** False for a command of a later version, whose action or options this one would pass over. */
  public static boolean knows(Command command) {
    return command.getActionCase() != Command.ActionCase.ACTION_NOT_SET
        && command.getUnknownFields().isEmpty()
        && !(command.hasAccess()
            && command.getAccess().getChangeCase() == AccessChange.ChangeCase.CHANGE_NOT_SET);
  }

  /**
   * Returns the response to the command's request, with only the revision in its header. A failure
   * changes nothing. No {@linkplain #knows known} command throws, since that would stop every
   * member for good.
   */
  public Result<Message> apply(Command command) {
    Optional<RpcError> refusal = denial(command).or(() -> Alarms.refusal(keyspace.alarms, command));
    if (refusal.isPresent()) return Result.failed(refusal.get());
    return switch (command.getActionCase()) {
      case PUT -> put(command.getPut());
      case DELETE_RANGE -> Result.ok(new Writes(keyspace).delete(command.getDeleteRange()));
      case TXN -> TxnPath.choose(keyspace.peek(), command.getTxn()).map(new Writes(keyspace)::txn);
      case COMPACT -> compact(command.getCompact().getRevision());
      case BUMP_REVISION -> compact(keyspace.skip(command.getBumpRevision()));
      case LEASE_GRANT -> leases.grant(command.getLeaseGrant(), command.getCaller());
      case LEASE_REVOKE -> leases.revoke(command.getLeaseRevoke().getID());
      case LEASE_RENEWALS -> Result.ok(leases.renew(command.getLeaseRenewals()));
      case LEASE_EXPIRIES -> Result.ok(leases.expire(command.getLeaseExpiries()));
      case LEASE_CHECKPOINTS -> Result.ok(leases.checkpoint(command.getLeaseCheckpoints()));
      case ALARM -> Result.ok(Alarms.apply(keyspace, command.getAlarm()));
      case ACCESS -> changeAccess(command.getAccess());
      case MACHINE -> submit(command.getMachine());
      case HASH_CHECK, HASH_REPORT -> Result.ok(keyspace.peek().header());
      case ACTION_NOT_SET -> throw new IllegalArgumentException("A command of no known kind");
    };
  }

  /** Moves to the {@link FirstRevision} of a new cluster, and compacts all history. */
  public void beginAt(long clockMicros) {
    long revision = keyspace.revision();
    keyspace.compact(keyspace.skip(FirstRevision.of(revision, clockMicros) - revision));
  }

  /**
   * The store as it is now, in constant time. Hand it to other threads through a volatile field, a
   * queue or the like. Later writes copy the tree nodes they touch, so take one view per batch.
   */
  public StoreView view() {
    return keyspace.freeze();
  }

  /**
   * Frees a bounded slice of compacted history, and tells whether more remains. Only {@link
   * StoreView#bytes()} shows how far this has got.
   */
  public boolean sweep() {
    return keyspace.sweep();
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
   * Gives the store the code of its state machines.
   *
   * @throws MachineException if a version that is in effect is not among them
   */
  public void use(MachineCatalog machines) {
    machines.requireAllOf(keyspace.peek());
    catalog = machines;
  }

  /**
   * To be called at each configuration in the log, which says what versions the members have.
   *
   * @throws MachineException if one takes effect that this member no longer has
   */
  public void upgradeMachines(Configuration members, Consumer<String> news) {
    keyspace.machines = keyspace.machines.upgrade(catalog, members, news);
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

  private Result<Message> submit(MachineRequest request) {
    return keyspace
        .machines
        .run(catalog, request)
        .map(
            outcome -> {
              keyspace.machines = outcome.next();
              return outcome.response();
            });
  }

  private Result<Message> changeAccess(AccessChange change) {
    return AccessChanges.apply(keyspace.access, change)
        .map(
            next -> {
              keyspace.access = next;
              return keyspace.peek().header();
            });
  }

  private Result<Message> put(PutRequest request) {
    if (Writes.lacksLease(keyspace.peek(), request))
      return Result.failed(StoreErrors.LEASE_NOT_FOUND);
    if (Writes.lacksKey(keyspace.peek(), request)) return Result.failed(StoreErrors.KEY_NOT_FOUND);
    return Result.ok(new Writes(keyspace).put(request));
  }

  private Result<Message> compact(long revision) {
    State state = keyspace.peek();
    if (revision <= state.compactRevision()) return Result.failed(StoreErrors.COMPACTED);
    if (revision > state.revision()) return Result.failed(StoreErrors.FUTURE_REVISION);
    keyspace.compact(revision);
    return Result.ok(CompactionResponse.newBuilder().setHeader(state.header()).build());
  }
}
