package dev.witan.client;

import com.google.protobuf.Message;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.CampaignResponse;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.LeaseRevokeResponse;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.v1.MachineResponse;
import dev.witan.wire.v1.Outcome;

/** A method, and the type of its answers. */
public record Rpc<R extends Message>(String name, R response) {
  public static final Rpc<RangeResponse> RANGE =
      new Rpc<>("etcdserverpb.KV/Range", RangeResponse.getDefaultInstance());
  public static final Rpc<PutResponse> PUT =
      new Rpc<>("etcdserverpb.KV/Put", PutResponse.getDefaultInstance());
  public static final Rpc<DeleteRangeResponse> DELETE =
      new Rpc<>("etcdserverpb.KV/DeleteRange", DeleteRangeResponse.getDefaultInstance());
  static final Rpc<TxnResponse> TXN =
      new Rpc<>("etcdserverpb.KV/Txn", TxnResponse.getDefaultInstance());
  static final Rpc<CompactionResponse> COMPACT =
      new Rpc<>("etcdserverpb.KV/Compact", CompactionResponse.getDefaultInstance());
  public static final Rpc<WatchResponse> WATCH =
      new Rpc<>("etcdserverpb.Watch/Watch", WatchResponse.getDefaultInstance());
  static final Rpc<LeaseGrantResponse> GRANT =
      new Rpc<>("etcdserverpb.Lease/LeaseGrant", LeaseGrantResponse.getDefaultInstance());
  static final Rpc<LeaseRevokeResponse> REVOKE =
      new Rpc<>("etcdserverpb.Lease/LeaseRevoke", LeaseRevokeResponse.getDefaultInstance());
  static final Rpc<LeaseKeepAliveResponse> RENEW =
      new Rpc<>("etcdserverpb.Lease/LeaseKeepAlive", LeaseKeepAliveResponse.getDefaultInstance());
  static final Rpc<CampaignResponse> CAMPAIGN =
      new Rpc<>("v3electionpb.Election/Campaign", CampaignResponse.getDefaultInstance());
  public static final Rpc<MemberListResponse> MEMBERS =
      new Rpc<>("etcdserverpb.Cluster/MemberList", MemberListResponse.getDefaultInstance());
  public static final Rpc<StatusResponse> STATUS =
      new Rpc<>("etcdserverpb.Maintenance/Status", StatusResponse.getDefaultInstance());
  static final Rpc<SnapshotResponse> SNAPSHOT =
      new Rpc<>("etcdserverpb.Maintenance/Snapshot", SnapshotResponse.getDefaultInstance());
  static final Rpc<AuthenticateResponse> AUTHENTICATE =
      new Rpc<>("etcdserverpb.Auth/Authenticate", AuthenticateResponse.getDefaultInstance());
  static final Rpc<MachineResponse> SUBMIT =
      new Rpc<>("witan.v1.Machines/Submit", MachineResponse.getDefaultInstance());
  static final Rpc<MachineResponse> QUERY =
      new Rpc<>("witan.v1.Machines/Query", MachineResponse.getDefaultInstance());

  public static Rpc<Outcome> membership(String method) {
    return new Rpc<>("witan.v1.Membership/" + method, Outcome.getDefaultInstance());
  }

  /** A member that is cut off refuses such a call at once, so it is safe to take elsewhere. */
  boolean needsLeader(Message request) {
    return !(request instanceof RangeRequest range && range.getSerializable()) && !equals(STATUS);
  }

  @SuppressWarnings("unchecked") // The method's name fixes the type.
  public R cast(Message answer) {
    return (R) answer;
  }
}
