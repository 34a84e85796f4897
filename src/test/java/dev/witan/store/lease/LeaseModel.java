package dev.witan.store.lease;

import dev.witan.store.kv.StoreErrors;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.Lease;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The naive store of leases, alarms and single keys. */
final class LeaseModel {
  final Map<Long, Lease> leases = new TreeMap<>();
  final Map<String, Long> leaseOfKey = new TreeMap<>();
  final Set<AlarmMember> alarms = new LinkedHashSet<>();
  final Set<Long> touched = new HashSet<>();
  long revision = 1;
  private long renewals;

  List<String> keysOf(long lease) {
    return leaseOfKey.keySet().stream().filter(key -> leaseOfKey.get(key) == lease).toList();
  }

  Optional<RpcError> apply(Command command) {
    touched.clear();
    Optional<RpcError> refusal = refusal(command);
    if (refusal.isEmpty()) run(command);
    return refusal;
  }

  private Optional<RpcError> refusal(Command command) {
    boolean grows = command.hasPut() || command.hasLeaseGrant();
    boolean allowedWhenCorrupt =
        command.hasAlarm() || command.hasLeaseRenewals() || command.hasLeaseCheckpoints();
    if (isRaised(AlarmType.CORRUPT) && !allowedWhenCorrupt) return Optional.of(StoreErrors.CORRUPT);
    if (isRaised(AlarmType.NOSPACE) && grows) return Optional.of(StoreErrors.NO_SPACE);
    if (leases.containsKey(command.getLeaseGrant().getID()))
      return Optional.of(StoreErrors.LEASE_EXISTS);
    long needed = command.hasPut() ? command.getPut().getLease() : command.getLeaseRevoke().getID();
    if (needed != 0 && !leases.containsKey(needed)) return Optional.of(StoreErrors.LEASE_NOT_FOUND);
    if (command.getPut().getIgnoreLease()
        && !leaseOfKey.containsKey(command.getPut().getKey().toStringUtf8()))
      return Optional.of(StoreErrors.KEY_NOT_FOUND);
    return Optional.empty();
  }

  private boolean isRaised(AlarmType type) {
    return alarms.stream().map(AlarmMember::getAlarm).toList().contains(type);
  }

  private void run(Command command) {
    switch (command.getActionCase()) {
      case PUT -> {
        PutRequest put = command.getPut();
        if (!put.getIgnoreLease()) leaseOfKey.put(put.getKey().toStringUtf8(), put.getLease());
        revision++;
      }
      case DELETE_RANGE -> {
        if (leaseOfKey.remove(command.getDeleteRange().getKey().toStringUtf8()) != null) revision++;
      }
      case LEASE_GRANT -> start(command.getLeaseGrant().getID(), command.getLeaseGrant().getTTL());
      case LEASE_REVOKE -> end(command.getLeaseRevoke().getID());
      case LEASE_RENEWALS ->
          command.getLeaseRenewals().getIdsList().stream()
              .filter(leases::containsKey)
              .forEach(id -> start(id, leases.get(id).getTtl()));
      case LEASE_EXPIRIES ->
          command.getLeaseExpiries().getLeasesList().stream()
              .filter(this::isCurrent)
              .forEach(reading -> end(reading.getId()));
      case LEASE_CHECKPOINTS ->
          command.getLeaseCheckpoints().getLeasesList().stream()
              .filter(this::isCurrent)
              .forEach(this::checkpoint);
      case ALARM -> {
        AlarmRequest request = command.getAlarm();
        var alarm =
            AlarmMember.newBuilder()
                .setMemberID(request.getMemberID())
                .setAlarm(request.getAlarm())
                .build();
        if (request.getAction() == AlarmRequest.AlarmAction.DEACTIVATE) alarms.remove(alarm);
        else if (alarm.getAlarm() != AlarmType.NONE) alarms.add(alarm);
      }
      default -> throw new AssertionError("Not modelled: " + command);
    }
  }

  private boolean isCurrent(Lease reading) {
    return leases.containsKey(reading.getId())
        && leases.get(reading.getId()).getRenewal() == reading.getRenewal();
  }

  private void start(long id, long ttl) {
    leases.put(
        id,
        Lease.newBuilder()
            .setId(id)
            .setTtl(ttl)
            .setRenewal(++renewals)
            .setRemainingMillis(1000 * ttl)
            .build());
    touched.add(id);
  }

  private void checkpoint(Lease reading) {
    Lease lease = leases.get(reading.getId());
    if (reading.getRemainingMillis() < lease.getRemainingMillis())
      leases.put(
          lease.getId(),
          lease.toBuilder().setRemainingMillis(reading.getRemainingMillis()).build());
    touched.add(lease.getId());
  }

  private void end(long id) {
    if (leaseOfKey.values().removeIf(lease -> lease == id)) revision++;
    leases.remove(id);
    touched.add(id);
  }
}
