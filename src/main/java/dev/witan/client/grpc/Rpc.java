package dev.witan.client.grpc;

import com.google.protobuf.Message;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmResponse;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.CampaignResponse;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LeaseRevokeResponse;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.AcknowledgeResponse;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntityQueryResponse;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.FindSavedResponse;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.ListIdsRequest;
import dev.witan.wire.v1.ListIdsResponse;
import dev.witan.wire.v1.ListMachinesRequest;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.MachineResponse;
import dev.witan.wire.v1.MembershipClient;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.PersistResponse;
import dev.witan.wire.v1.ReadEventsRequest;
import dev.witan.wire.v1.ReadPartRequest;
import dev.witan.wire.v1.ReadPartResponse;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.ResolveResponse;
import dev.witan.wire.v1.RetireRequest;
import dev.witan.wire.v1.RetireResponse;
import dev.witan.wire.v1.SetClockRequest;
import dev.witan.wire.v1.SetClockResponse;
import dev.witan.wire.v1.SubscribeRequest;
import dev.witan.wire.v1.SubscribeResponse;
import dev.witan.wire.v1.UnsubscribeRequest;
import dev.witan.wire.v1.UnsubscribeResponse;
import java.util.function.Function;
import org.apache.pekko.NotUsed;
import org.apache.pekko.grpc.javadsl.SingleResponseRequestBuilder;
import org.apache.pekko.grpc.javadsl.StreamResponseRequestBuilder;
import org.apache.pekko.stream.javadsl.Source;

/** A method: its name for a member in this JVM, and its generated client for a remote one. */
public sealed interface Rpc<Q extends Message, R extends Message> {
  record Unary<Q extends Message, R extends Message>(
      String name, Function<Stubs, SingleResponseRequestBuilder<Q, R>> stub) implements Rpc<Q, R> {}

  record Streaming<Q extends Message, R extends Message>(
      String name, Function<Stubs, StreamResponseRequestBuilder<Source<Q, NotUsed>, R>> stub)
      implements Rpc<Q, R> {}

  record ServerStreaming<Q extends Message, R extends Message>(
      String name, Function<Stubs, StreamResponseRequestBuilder<Q, R>> stub) implements Rpc<Q, R> {}

  Rpc<RangeRequest, RangeResponse> RANGE =
      new Unary<>("etcdserverpb.KV/Range", to -> to.kv.get().range());
  Rpc<PutRequest, PutResponse> PUT = new Unary<>("etcdserverpb.KV/Put", to -> to.kv.get().put());
  Rpc<DeleteRangeRequest, DeleteRangeResponse> DELETE =
      new Unary<>("etcdserverpb.KV/DeleteRange", to -> to.kv.get().deleteRange());
  Rpc<TxnRequest, TxnResponse> TXN = new Unary<>("etcdserverpb.KV/Txn", to -> to.kv.get().txn());
  Rpc<CompactionRequest, CompactionResponse> COMPACT =
      new Unary<>("etcdserverpb.KV/Compact", to -> to.kv.get().compact());
  Rpc<WatchRequest, WatchResponse> WATCH =
      new Streaming<>("etcdserverpb.Watch/Watch", to -> to.watch.get().watch());
  Rpc<LeaseGrantRequest, LeaseGrantResponse> GRANT =
      new Unary<>("etcdserverpb.Lease/LeaseGrant", to -> to.lease.get().leaseGrant());
  Rpc<LeaseRevokeRequest, LeaseRevokeResponse> REVOKE =
      new Unary<>("etcdserverpb.Lease/LeaseRevoke", to -> to.lease.get().leaseRevoke());
  Rpc<LeaseKeepAliveRequest, LeaseKeepAliveResponse> RENEW =
      new Streaming<>("etcdserverpb.Lease/LeaseKeepAlive", to -> to.lease.get().leaseKeepAlive());
  Rpc<CampaignRequest, CampaignResponse> CAMPAIGN =
      new Unary<>("v3electionpb.Election/Campaign", to -> to.election.get().campaign());
  Rpc<MemberListRequest, MemberListResponse> MEMBERS =
      new Unary<>("etcdserverpb.Cluster/MemberList", to -> to.cluster.get().memberList());
  Rpc<StatusRequest, StatusResponse> STATUS =
      new Unary<>("etcdserverpb.Maintenance/Status", to -> to.maintenance.get().status());
  Rpc<AlarmRequest, AlarmResponse> ALARM =
      new Unary<>("etcdserverpb.Maintenance/Alarm", to -> to.maintenance.get().alarm());
  Rpc<AuthenticateRequest, AuthenticateResponse> AUTHENTICATE =
      new Unary<>("etcdserverpb.Auth/Authenticate", to -> to.auth.get().authenticate());
  Rpc<MachineRequest, MachineResponse> SUBMIT =
      new Unary<>("witan.v1.Machines/Submit", to -> to.machines.get().submit());
  Rpc<MachineRequest, MachineResponse> QUERY =
      new Unary<>("witan.v1.Machines/Query", to -> to.machines.get().query());
  Rpc<EntitySubmitRequest, EntitySubmitResponse> ENTITY_SUBMIT =
      new Unary<>("witan.v1.Entities/Submit", to -> to.entities.get().submit());
  Rpc<EntityQueryRequest, EntityQueryResponse> ENTITY_QUERY =
      new Unary<>("witan.v1.Entities/Query", to -> to.entities.get().query());
  Rpc<SubscribeRequest, SubscribeResponse> SUBSCRIBE =
      new ServerStreaming<>("witan.v1.Topics/Subscribe", to -> to.topics.get().subscribe());
  Rpc<AcknowledgeRequest, AcknowledgeResponse> ACKNOWLEDGE =
      new Unary<>("witan.v1.Topics/Acknowledge", to -> to.topics.get().acknowledge());
  Rpc<UnsubscribeRequest, UnsubscribeResponse> UNSUBSCRIBE =
      new Unary<>("witan.v1.Topics/Unsubscribe", to -> to.topics.get().unsubscribe());
  Rpc<PersistRequest, PersistResponse> PERSIST =
      new Unary<>("witan.v1.Persistence/Persist", to -> to.persistence.get().persist());
  Rpc<ReadEventsRequest, EventsPage> READ_EVENTS =
      new Unary<>("witan.v1.Persistence/ReadEvents", to -> to.persistence.get().readEvents());
  Rpc<ReadEventsRequest, EventsPage> FOLLOW_EVENTS =
      new ServerStreaming<>(
          "witan.v1.Persistence/FollowEvents", to -> to.persistence.get().followEvents());
  Rpc<ListIdsRequest, ListIdsResponse> LIST_IDS =
      new Unary<>("witan.v1.Persistence/ListIds", to -> to.persistence.get().listIds());
  Rpc<FindSavedRequest, FindSavedResponse> FIND_SAVED =
      new Unary<>("witan.v1.Persistence/FindSaved", to -> to.persistence.get().findSaved());
  Rpc<ReadPartRequest, ReadPartResponse> READ_PART =
      new Unary<>("witan.v1.Persistence/ReadPart", to -> to.persistence.get().readPart());
  Rpc<ListMachinesRequest, ListMachinesResponse> MACHINES =
      new Unary<>("witan.v1.MachineAdmin/List", to -> to.machineAdmin.get().list());
  Rpc<InspectRequest, InspectResponse> INSPECT =
      new Unary<>("witan.v1.MachineAdmin/Inspect", to -> to.machineAdmin.get().inspect());
  Rpc<RetireRequest, RetireResponse> RETIRE =
      new Unary<>("witan.v1.MachineAdmin/Retire", to -> to.machineAdmin.get().retire());
  Rpc<ResolveRequest, ResolveResponse> RESOLVE =
      new Unary<>("witan.v1.MachineAdmin/Resolve", to -> to.machineAdmin.get().resolve());
  Rpc<SetClockRequest, SetClockResponse> SET_CLOCK =
      new Unary<>("witan.v1.MachineAdmin/SetClock", to -> to.machineAdmin.get().setClock());
  Rpc<ListRequest, Outcome> LIST = membership("List", MembershipClient::list);

  String name();

  static <Q extends Message> Rpc<Q, Outcome> membership(
      String method, Function<MembershipClient, SingleResponseRequestBuilder<Q, Outcome>> stub) {
    return new Unary<>("witan.v1.Membership/" + method, to -> stub.apply(to.membership.get()));
  }
}
