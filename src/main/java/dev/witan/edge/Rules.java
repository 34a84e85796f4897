package dev.witan.edge;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.edge.Rule.Kind;
import dev.witan.member.Contest;
import dev.witan.member.WatchStream;
import dev.witan.store.Rights;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AuthRoleGetRequest;
import dev.witan.wire.etcd.AuthUserGetRequest;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.LeaderKey;
import dev.witan.wire.etcd.LeaderRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.ProclaimRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.ResignRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.UnlockRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.v1.MachineRequest;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;

/** The rule of every method and page. What is missing here is refused to everyone. */
final class Rules {
  private static final Map<String, Rule> BY_NAME = new Rules().table;

  private final Map<String, Rule> table = new HashMap<>();

  private Rules() {
    declare("etcdserverpb.KV", "Range", Rule.of(Kind.KEYS, RangeRequest.class, Rights::may));
    declare("etcdserverpb.KV", "RangeStream", Rule.of(Kind.KEYS, RangeRequest.class, Rights::may));
    declare("etcdserverpb.KV", "Put", Rule.of(Kind.KEYS, PutRequest.class, Rights::may));
    declare(
        "etcdserverpb.KV",
        "DeleteRange",
        Rule.of(Kind.KEYS, DeleteRangeRequest.class, Rights::may));
    declare("etcdserverpb.KV", "Txn", Rule.of(Kind.KEYS, TxnRequest.class, Rights::may));
    declare("etcdserverpb.KV", "Compact", Rule.ROOT);
    declare(
        "etcdserverpb.Watch",
        "Watch",
        Rule.of(
            Kind.PER_WATCH,
            WatchRequest.class,
            (rights, request) -> WatchStream.mayWatch(rights, request.getCreateRequest())));

    declare("etcdserverpb.Lease", "LeaseGrant", Rule.ANY_USER);
    declare(
        "etcdserverpb.Lease",
        "LeaseRevoke",
        guarded(
            LeaseRevokeRequest.class, (rights, request) -> rights.mayWriteKeysOf(request.getID())));
    declare(
        "etcdserverpb.Lease",
        "LeaseKeepAlive",
        guarded(
            LeaseKeepAliveRequest.class,
            (rights, request) -> rights.mayWriteKeysOf(request.getID())));
    declare(
        "etcdserverpb.Lease",
        "LeaseTimeToLive",
        guarded(
            LeaseTimeToLiveRequest.class,
            (rights, request) -> !request.getKeys() || rights.mayReadKeysOf(request.getID())));
    declare(
        "etcdserverpb.Lease",
        "LeaseLeases",
        guarded(Message.class, (rights, request) -> rights.mayReadLeasedKeys()));

    declare(
        "v3lockpb.Lock",
        "Lock",
        guarded(
            LockRequest.class,
            (rights, request) -> Contest.mayEnter(rights, request.getName(), request.getLease())));
    declare(
        "v3lockpb.Lock",
        "Unlock",
        guarded(
            UnlockRequest.class,
            (rights, request) -> rights.mayWrite(request.getKey(), ByteString.EMPTY)));
    declare(
        "v3electionpb.Election",
        "Campaign",
        guarded(
            CampaignRequest.class,
            (rights, request) -> Contest.mayEnter(rights, request.getName(), request.getLease())));
    declare(
        "v3electionpb.Election",
        "Proclaim",
        guarded(ProclaimRequest.class, (rights, request) -> mayActAs(rights, request.getLeader())));
    declare(
        "v3electionpb.Election",
        "Resign",
        guarded(ResignRequest.class, (rights, request) -> mayActAs(rights, request.getLeader())));
    declare(
        "v3electionpb.Election",
        "Leader Observe",
        guarded(
            LeaderRequest.class, (rights, request) -> Contest.maySee(rights, request.getName())));

    // Patroni lists the members before it authenticates.
    declare("etcdserverpb.Cluster", "MemberList", Rule.OPEN);
    declare("etcdserverpb.Cluster", "MemberAdd MemberPromote MemberRemove MemberUpdate", Rule.ROOT);
    declare("witan.v1.Membership", "List", Rule.ANY_USER);
    declare("witan.v1.Membership", "Add Promote Remove Leave Update TransferLeadership", Rule.ROOT);

    declare("witan.v1.Machines", "Submit", guarded(MachineRequest.class, Rights::maySubmit));
    declare("witan.v1.Machines", "Query", guarded(MachineRequest.class, Rights::mayQuery));

    declare("etcdserverpb.Maintenance", "Status", Rule.ANY_USER);
    declare(
        "etcdserverpb.Maintenance",
        "Alarm",
        guarded(
            AlarmRequest.class,
            (rights, request) ->
                rights.isRoot() || request.getAction() == AlarmRequest.AlarmAction.GET));
    declare(
        "etcdserverpb.Maintenance",
        "Hash HashKV Snapshot Defragment MoveLeader Downgrade",
        Rule.ROOT);

    declare("etcdserverpb.Auth", "Authenticate", Rule.OPEN);
    declare(
        "etcdserverpb.Auth",
        "UserGet",
        guarded(
            AuthUserGetRequest.class, (rights, request) -> rights.maySeeUser(request.getName())));
    declare(
        "etcdserverpb.Auth",
        "RoleGet",
        guarded(
            AuthRoleGetRequest.class, (rights, request) -> rights.maySeeRole(request.getRole())));
    declare("etcdserverpb.Auth", "AuthEnable AuthDisable AuthStatus", Rule.ROOT);
    declare(
        "etcdserverpb.Auth",
        "UserAdd UserList UserDelete UserChangePassword UserGrantRole UserRevokeRole",
        Rule.ROOT);
    declare(
        "etcdserverpb.Auth",
        "RoleAdd RoleList RoleDelete RoleGrantPermission RoleRevokePermission",
        Rule.ROOT);

    declare("grpc.health.v1.Health", "Check Watch", Rule.OPEN);
    declare("grpc.reflection.v1.ServerReflection", "ServerReflectionInfo", Rule.OPEN);
    declare("grpc.reflection.v1alpha.ServerReflection", "ServerReflectionInfo", Rule.OPEN);

    declare("", "version health livez readyz metrics", Rule.OPEN);
    declare("", "ui ui/", Rule.OPEN);
    declare(
        "/ui", "style.css icon.svg app.js chart.js dom.js picture.js view.js words.js", Rule.OPEN);
    // As for Status, and for listing alarms.
    declare("/ui", "feed", Rule.ANY_USER);
    declare("/livez", "serializable_read", Rule.OPEN);
    declare(
        "/readyz", "serializable_read linearizable_read data_corruption non_learner", Rule.OPEN);
  }

  /** Takes a method's name or a page's path. */
  static Optional<Rule> of(String name) {
    return Optional.ofNullable(BY_NAME.get(name));
  }

  private void declare(String service, String methods, Rule rule) {
    for (String method : Splitter.on(' ').split(methods)) table.put(service + "/" + method, rule);
  }

  private static <Q extends Message> Rule guarded(Class<Q> type, BiPredicate<Rights, Q> need) {
    return Rule.of(Kind.GUARDED, type, need);
  }

  private static boolean mayActAs(Rights rights, LeaderKey leader) {
    return rights.mayRead(leader.getKey(), ByteString.EMPTY)
        && rights.mayWrite(leader.getKey(), ByteString.EMPTY);
  }
}
