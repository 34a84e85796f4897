package dev.witan.store.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.store.index.KeySet;
import dev.witan.store.lease.LeaseTable;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ReadEventsRequest;
import dev.witan.wire.v1.SubscribeRequest;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What one caller may do in one state of the store. With auth off, everyone is root. */
public record Rights(Grants grants, LeaseTable leases) {
  public boolean isRoot() {
    return grants.root();
  }

  public boolean maySeeUser(String name) {
    return isRoot() || grants.user().getName().equals(name);
  }

  public boolean maySeeRole(String name) {
    return isRoot() || grants.user().getRolesList().contains(name);
  }

  public boolean mayRead(ByteString key, ByteString rangeEnd) {
    return isRoot() || grants.readable().covers(key, rangeEnd);
  }

  public boolean mayWrite(ByteString key, ByteString rangeEnd) {
    return isRoot() || grants.writable().covers(key, rangeEnd);
  }

  public boolean mayReadKeysOf(long lease) {
    return isRoot() || coversKeysOf(grants.readable(), lease);
  }

  public boolean mayWriteKeysOf(long lease) {
    return isRoot() || coversKeysOf(grants.writable(), lease);
  }

  public boolean mayReadLeasedKeys() {
    return isRoot() || leases.all().stream().allMatch(lease -> mayReadKeysOf(lease.getId()));
  }

  public boolean may(RangeRequest range) {
    return mayRead(range.getKey(), range.getRangeEnd());
  }

  public boolean may(PutRequest put) {
    return mayPutKey(put) && mayWriteKeysOf(put.getLease());
  }

  public boolean may(DeleteRangeRequest delete) {
    return mayWrite(delete.getKey(), delete.getRangeEnd())
        && (!delete.getPrevKv() || mayRead(delete.getKey(), delete.getRangeEnd()));
  }

  /** Both branches count, or which one is refused would tell how a hidden compare came out. */
  public boolean may(TxnRequest txn) {
    // Each lease is looked through once, however many puts name it.
    var named = new HashSet<Long>();
    return isRoot() || (mayTouchKeys(txn, named) && named.stream().allMatch(this::mayWriteKeysOf));
  }

  public boolean mayQuery(MachineRequest request) {
    return mayRead(MachineStates.keyOf(request.getMachine()), ByteString.EMPTY);
  }

  /** A command's reply can tell the whole state. */
  public boolean maySubmit(MachineRequest request) {
    return mayUse(MachineStates.keyOf(request.getMachine()));
  }

  public boolean may(EntityQueryRequest request) {
    return mayRead(MachineStates.keyOf(request.getType()), ByteString.EMPTY);
  }

  /** A fence tells whether its key exists. */
  public boolean may(EntitySubmitRequest request) {
    return mayUse(MachineStates.keyOf(request.getType()))
        && (!request.hasFence() || mayRead(request.getFence().getKey(), ByteString.EMPTY));
  }

  public boolean may(SubscribeRequest request) {
    return request.getSubscriber().isEmpty()
        ? mayRead(MachineStates.keyOfTopic(request.getTopic()), ByteString.EMPTY)
        : mayKeepPlaceIn(request.getTopic());
  }

  /** A named subscriber holds events back, and so can stop those who publish. */
  public boolean mayKeepPlaceIn(String topic) {
    return mayUse(MachineStates.keyOfTopic(topic));
  }

  public boolean mayRecover(String persistenceId) {
    return isRoot() || mayRead(MachineStates.keyOfPersistenceId(persistenceId), ByteString.EMPTY);
  }

  /** For every persistence id that begins with this, which is empty or ends in |. */
  public boolean mayRecoverAllWith(String prefix) {
    ByteString first = MachineStates.keyOfPersistenceId(prefix);
    byte[] end = first.toByteArray();
    end[end.length - 1]++;
    return mayRead(first, ByteString.copyFrom(end));
  }

  /** A refusal tells the highest sequence number. */
  public boolean mayPersist(String persistenceId) {
    return isRoot() || mayUse(MachineStates.keyOfPersistenceId(persistenceId));
  }

  /** Each change is judged again by itself, so that one actor's refusal fails no other's. */
  public boolean may(PersistRequest request) {
    return isRoot()
        || Iterables.any(request.getChangesList(), change -> mayPersist(change.getPersistenceId()));
  }

  /** A query is refused unless it could show every id: one that left some out would have gaps. */
  public boolean may(ReadEventsRequest request) {
    String type = request.getSlices().getEntityType();
    return request.hasPersistenceId()
        ? mayRecover(request.getPersistenceId())
        : mayRecoverAllWith(type.isEmpty() ? "" : type + "|");
  }

  /** What is not listed needs root, so a new kind of command is closed until it is opened here. */
  public boolean may(Command command) {
    return switch (command.getActionCase()) {
      case PUT -> may(command.getPut());
      case DELETE_RANGE -> may(command.getDeleteRange());
      case TXN -> may(command.getTxn());
      case MACHINE -> maySubmit(command.getMachine());
      case ENTITY -> may(command.getEntity());
      case ACKNOWLEDGE -> mayKeepPlaceIn(command.getAcknowledge().getTopic());
      case UNSUBSCRIBE -> mayKeepPlaceIn(command.getUnsubscribe().getTopic());
      case PERSIST -> may(command.getPersist());
      case LEASE_GRANT -> true;
      case LEASE_REVOKE -> mayWriteKeysOf(command.getLeaseRevoke().getID());
      default -> isRoot();
    };
  }

  private boolean mayUse(ByteString key) {
    return mayRead(key, ByteString.EMPTY) && mayWrite(key, ByteString.EMPTY);
  }

  private boolean mayTouchKeys(TxnRequest txn, Set<Long> named) {
    for (Compare compare : txn.getCompareList()) {
      if (!mayRead(compare.getKey(), compare.getRangeEnd())) return false;
    }
    for (RequestOp op : Iterables.concat(txn.getSuccessList(), txn.getFailureList())) {
      named.add(op.getRequestPut().getLease());
      boolean permitted =
          switch (op.getRequestCase()) {
            case REQUEST_RANGE -> may(op.getRequestRange());
            case REQUEST_PUT -> mayPutKey(op.getRequestPut());
            case REQUEST_DELETE_RANGE -> may(op.getRequestDeleteRange());
            case REQUEST_TXN -> mayTouchKeys(op.getRequestTxn(), named);
            case REQUEST_NOT_SET -> true;
          };
      if (!permitted) return false;
    }
    return true;
  }

  private boolean mayPutKey(PutRequest put) {
    return mayWrite(put.getKey(), ByteString.EMPTY)
        && (!put.getPrevKv() || mayRead(put.getKey(), ByteString.EMPTY));
  }

  private boolean coversKeysOf(KeySet permitted, long lease) {
    List<byte[]> keys = leases.keysOf(lease);
    return keys.stream().allMatch(key -> permitted.contains(new String(key, ISO_8859_1)));
  }
}
