package dev.witan.store;

import com.google.common.collect.Iterables;
import dev.witan.store.kv.Keyspace;
import dev.witan.store.kv.KvRequests;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmResponse;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The replicated alarms, and what they forbid. */
public final class Alarms {
  private Alarms() {}

  public static boolean isRaised(List<AlarmMember> alarms, AlarmType type) {
    return alarms.stream().anyMatch(alarm -> alarm.getAlarm() == type);
  }

  /** The alarms of one type, or all of them for NONE. */
  public static AlarmResponse list(StoreView view, AlarmType type) {
    return AlarmResponse.newBuilder()
        .setHeader(view.header())
        .addAllAlarms(
            Iterables.filter(
                view.alarms(), alarm -> type == AlarmType.NONE || alarm.getAlarm() == type))
        .build();
  }

  /**
   * Whether the command may make the store larger, whichever way a transaction goes. An entity's
   * command is judged later, by what it has written.
   */
  public static boolean takesSpace(Command command) {
    return command.hasPut()
        || command.hasLeaseGrant()
        || command.hasMachine()
        || Iterables.any(command.getPersist().getChangesList(), PersistenceRules::takesSpace)
        || (command.hasTxn() && holdsPut(command.getTxn()));
  }

  static Optional<RpcError> refusal(List<AlarmMember> alarms, Command command) {
    if (alarms.isEmpty()) return Optional.empty();
    // Disarming, and logging in to do so, must get through, and holders are not to lose their
    // leases meanwhile.
    boolean harmless =
        command.hasAlarm()
            || command.hasAccess()
            || command.hasLeaseRenewals()
            || command.hasLeaseCheckpoints()
            || command.hasHashCheck()
            || command.hasHashReport()
            || command.hasCodeChangesSaved()
            || command.hasBumpRevision();
    if (!harmless && isRaised(alarms, AlarmType.CORRUPT)) return Optional.of(StoreErrors.CORRUPT);
    if (isRaised(alarms, AlarmType.NOSPACE) && takesSpace(command))
      return Optional.of(StoreErrors.NO_SPACE);
    return Optional.empty();
  }

  /** Answers with the alarms that were raised or cleared. */
  static AlarmResponse apply(Keyspace keyspace, AlarmRequest request) {
    var alarm =
        AlarmMember.newBuilder()
            .setMemberID(request.getMemberID())
            .setAlarmValue(request.getAlarmValue())
            .build();
    var response = AlarmResponse.newBuilder().setHeader(keyspace.header());
    var alarms = new ArrayList<>(keyspace.alarms);
    switch (request.getAction()) {
      case ACTIVATE -> {
        if (alarm.getAlarm() == AlarmType.NOSPACE || alarm.getAlarm() == AlarmType.CORRUPT) {
          if (!alarms.contains(alarm)) alarms.add(alarm);
          response.addAlarms(alarm);
        }
      }
      case DEACTIVATE -> {
        if (alarms.remove(alarm)) response.addAlarms(alarm);
      }
      case GET, UNRECOGNIZED -> {}
    }
    keyspace.alarms = List.copyOf(alarms);
    return response.build();
  }

  private static boolean holdsPut(TxnRequest txn) {
    return Iterables.any(
        KvRequests.ops(txn),
        op -> op.hasRequestPut() || (op.hasRequestTxn() && holdsPut(op.getRequestTxn())));
  }
}
