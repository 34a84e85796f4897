package dev.witan.store;

import com.google.protobuf.Message;
import dev.witan.store.auth.Access;
import dev.witan.store.kv.Keyspace;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.Writes;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.LeaseRevokeResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.LeaseReadings;
import dev.witan.wire.store.LeaseRenewals;
import dev.witan.wire.store.LeaseTtls;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * The commands on leases. The store keeps no time: leaders put what their clocks show in the log.
 */
final class LeaseWrites {
  private static final long MAX_TTL = 9_000_000_000L;

  private final Keyspace keyspace;
  private final List<Long> touched = new ArrayList<>();

  LeaseWrites(Keyspace keyspace) {
    this.keyspace = keyspace;
  }

  List<Long> takeTouched() {
    List<Long> taken = List.copyOf(touched);
    touched.clear();
    return taken;
  }

  Result<Message> grant(LeaseGrantRequest request, Caller caller) {
    long id = request.getID();
    // 0 stands for "no lease" on every key.
    if (id == 0) return Result.failed(StoreErrors.LEASE_NOT_FOUND);
    if (request.getTTL() > MAX_TTL) return Result.failed(StoreErrors.LEASE_TTL_TOO_LARGE);
    if (keyspace.leases.get(id) != null) return Result.failed(StoreErrors.LEASE_EXISTS);
    long ttl = Math.max(1, request.getTTL());
    startAfresh(Lease.newBuilder().setId(id).setTtl(ttl), caller);
    return Result.ok(
        LeaseGrantResponse.newBuilder().setHeader(keyspace.header()).setID(id).setTTL(ttl).build());
  }

  Result<Message> revoke(long id) {
    if (keyspace.leases.get(id) == null) return Result.failed(StoreErrors.LEASE_NOT_FOUND);
    end(id);
    return Result.ok(LeaseRevokeResponse.newBuilder().setHeader(keyspace.header()).build());
  }

  LeaseTtls renew(LeaseRenewals renewals) {
    var ttls = LeaseTtls.newBuilder().setRevision(keyspace.revision());
    for (int i = 0; i < renewals.getIdsCount(); i++) {
      long id = renewals.getIds(i);
      Caller caller = i < renewals.getCallersCount() ? renewals.getCallers(i) : Access.MEMBER;
      if (keyspace.peek().refusal(caller, rights -> rights.mayWriteKeysOf(id)).isPresent()) {
        ttls.addTtls(-1);
        continue;
      }
      Lease lease = keyspace.leases.get(id);
      if (lease != null) startAfresh(lease.toBuilder(), caller);
      ttls.addTtls(lease == null ? 0 : lease.getTtl());
    }
    return ttls.build();
  }

  ResponseHeader expire(LeaseReadings readings) {
    return forEachCurrent(readings, (lease, reading) -> end(lease.getId()));
  }

  ResponseHeader checkpoint(LeaseReadings readings) {
    return forEachCurrent(
        readings,
        (lease, reading) ->
            put(
                lease.toBuilder()
                    .setRemainingMillis(
                        Math.min(lease.getRemainingMillis(), reading.getRemainingMillis()))));
  }

  private ResponseHeader forEachCurrent(LeaseReadings readings, BiConsumer<Lease, Lease> action) {
    for (Lease reading : readings.getLeasesList()) {
      Lease lease = keyspace.leases.get(reading.getId());
      if (lease != null && lease.getRenewal() == reading.getRenewal())
        action.accept(lease, reading);
    }
    return keyspace.header();
  }

  private void startAfresh(Lease.Builder lease, Caller caller) {
    put(
        lease
            .setRenewal(keyspace.leases.lastRenewal() + 1)
            .setSession(caller.getSession())
            .setRemainingMillis(lease.getTtl() * 1000));
  }

  private void put(Lease.Builder lease) {
    keyspace.leases = keyspace.leases.with(lease.build());
    touched.add(lease.getId());
  }

  private void end(long id) {
    keyspace.leases.keysOf(id).forEach(new Writes(keyspace, false)::delete);
    keyspace.leases = keyspace.leases.without(id);
    keyspace.machines.leaseEnded(id);
    touched.add(id);
  }
}
