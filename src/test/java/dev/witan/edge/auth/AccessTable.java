package dev.witan.edge.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Who may make each call, written from the docs and not from {@link Rules}. Lease 7 holds keys
 * under "app/", and lease 8 under "secret/".
 */
public final class AccessTable {
  /** The least that a caller must be. */
  enum Needs {
    NOTHING,
    APP,
    ROOT
  }

  /**
   * One request.
   *
   * @param answer "ok", or part of the error that shows the call to have got past the check
   */
  record Row(String method, List<String> routes, Needs needs, String json, String answer) {}

  /** The one page that needs a user. */
  public static final String FEED = "/ui/feed";

  static final List<String> PAGES =
      List.of(
          "/version",
          "/metrics",
          "/health",
          "/livez",
          "/livez/serializable_read",
          "/readyz",
          "/readyz/serializable_read",
          "/readyz/linearizable_read",
          "/readyz/data_corruption",
          "/readyz/non_learner",
          "/ui",
          "/ui/",
          "/ui/style.css",
          "/ui/icon.svg",
          "/ui/app.js",
          "/ui/chart.js",
          "/ui/dom.js",
          "/ui/machines.js",
          "/ui/picture.js",
          "/ui/view.js",
          "/ui/words.js",
          FEED);

  /**
   * Each method and its routes, then its requests. A key in angle brackets stands for its base64.
   */
  private static final String TEXT =
      """
      etcdserverpb.KV/Range /v3/kv/range
        APP | {'key':<app/>,'range_end':<app0>} | ok
        ROOT | {'key':<secret/a>} | ok
        ROOT | {'key':<app/>,'range_end':'AA==','serializable':true} | ok
      etcdserverpb.KV/RangeStream
        APP | {'key':<app/>,'range_end':<app0>} | ok
        ROOT | {'key':<secret/a>} | ok
      etcdserverpb.KV/Put /v3/kv/put
        APP | {'key':<app/a>,'lease':7,'prev_kv':true} | ok
        ROOT | {'key':<secret/a>} | ok
        ROOT | {'key':<app/a>,'lease':8,'ignore_lease':true} | lease is provided
      etcdserverpb.KV/DeleteRange /v3/kv/deleterange
        APP | {'key':<app/none>} | ok
        ROOT | {'key':<secret/none>} | ok
      etcdserverpb.KV/Txn /v3/kv/txn
        APP | {'success':[{'request_put':{'key':<app/b>}}]} | ok
        ROOT | {'compare':[{'key':<secret/a>}]} | ok
        ROOT | {'failure':[{'request_txn':{'failure':[{'request_put':{'key':<secret/a>}}]}}]} | ok
      etcdserverpb.KV/Compact /v3/kv/compaction
        ROOT | {'revision':99999} | future revision
      etcdserverpb.Watch/Watch /v3/watch
        APP | {'create_request':{'key':<app/a>}} | ok
        ROOT | {'create_request':{'key':<app/>,'range_end':<app1>}} | ok
      etcdserverpb.Lease/LeaseGrant /v3/lease/grant
        APP | {'ID':7} | lease already exists
      etcdserverpb.Lease/LeaseRevoke /v3/lease/revoke /v3/kv/lease/revoke
        APP | {'ID':9} | lease not found
        ROOT | {'ID':8} | ok
      etcdserverpb.Lease/LeaseKeepAlive /v3/lease/keepalive
        APP | {'ID':7} | ok
        ROOT | {'ID':8} | ok
      etcdserverpb.Lease/LeaseTimeToLive /v3/lease/timetolive /v3/kv/lease/timetolive
        APP | {'ID':8} | ok
        ROOT | {'ID':8,'keys':true} | ok
      etcdserverpb.Lease/LeaseLeases /v3/lease/leases /v3/kv/lease/leases
        ROOT | {} | ok
      v3lockpb.Lock/Lock /v3/lock/lock
        APP | {'name':<app/lock>,'lease':7} | ok
        ROOT | {'name':<secret/lock>,'lease':9} | lease not found
      v3lockpb.Lock/Unlock /v3/lock/unlock
        APP | {'key':<app/none>} | ok
        ROOT | {'key':<secret/none>} | ok
      v3electionpb.Election/Campaign /v3/election/campaign
        APP | {'name':<app/vote>,'lease':7} | ok
        ROOT | {'name':<app/other>,'lease':8} | ok
      v3electionpb.Election/Proclaim /v3/election/proclaim
        APP | {'leader':{'key':<app/vote/7>}} | not leader
        ROOT | {'leader':{'key':<secret/vote/8>}} | not leader
      v3electionpb.Election/Resign /v3/election/resign
        APP | {'leader':{'key':<app/vote/7>}} | ok
        ROOT | {'leader':{'key':<secret/vote/8>}} | ok
      v3electionpb.Election/Leader /v3/election/leader
        APP | {'name':<app/vote>} | ok
        ROOT | {'name':<secret/vote>} | ok
      v3electionpb.Election/Observe /v3/election/observe
        APP | {'name':<app/vote>} | ok
        ROOT | {'name':<secret/vote>} | ok
      etcdserverpb.Cluster/MemberList /v3/cluster/member/list
        NOTHING | {'linearizable':true} | ok
      etcdserverpb.Cluster/MemberAdd /v3/cluster/member/add
        ROOT | {} | URLs are invalid
      etcdserverpb.Cluster/MemberPromote /v3/cluster/member/promote
        ROOT | {'ID':1} | member not found
      etcdserverpb.Cluster/MemberRemove /v3/cluster/member/remove
        ROOT | {'ID':1} | member not found
      etcdserverpb.Cluster/MemberUpdate /v3/cluster/member/update
        ROOT | {'ID':1} | URLs are invalid
      witan.v1.Membership/List /witan/v1/members/list
        APP | {} | ok
      witan.v1.Membership/Add /witan/v1/members/add
        ROOT | {} | ok
      witan.v1.Membership/Promote /witan/v1/members/promote
        ROOT | {'member_id':1} | ok
      witan.v1.Membership/Remove /witan/v1/members/remove
        ROOT | {'member_id':1} | ok
      witan.v1.Membership/Leave /witan/v1/members/leave
        ROOT | {'timeout':'-1s'} | ok
      witan.v1.Membership/Update /witan/v1/members/update
        ROOT | {'member_id':1} | ok
      witan.v1.Membership/TransferLeadership /witan/v1/members/transfer-leadership
        ROOT | {'member_id':1} | ok
      witan.v1.Machines/Submit /witan/v1/machines/submit
        ROOT | {'machine':'tally'} | not in effect
      witan.v1.Machines/Query /witan/v1/machines/query
        ROOT | {'machine':'tally'} | not in effect
      witan.v1.Entities/Submit /witan/v1/entities/submit
        ROOT | {'type':'counter'} | not in effect
      witan.v1.Entities/Query /witan/v1/entities/query
        ROOT | {'type':'counter'} | not in effect
      witan.v1.Topics/Subscribe /witan/v1/topics/subscribe
        ROOT | {'topic':'news'} | not in effect
        ROOT | {'topic':'news','subscriber':'app'} | not in effect
      witan.v1.Topics/Acknowledge /witan/v1/topics/acknowledge
        ROOT | {'topic':'news','subscriber':'app'} | not in effect
      witan.v1.Topics/Unsubscribe /witan/v1/topics/unsubscribe
        ROOT | {'topic':'news','subscriber':'app'} | not in effect
      witan.v1.MachineAdmin/List /witan/v1/machines/list
        APP | {} | ok
      witan.v1.MachineAdmin/Inspect /witan/v1/machines/inspect
        ROOT | {'type':'counter'} | not in effect
      witan.v1.MachineAdmin/Retire /witan/v1/machines/retire
        ROOT | {'name':'counter'} | not in effect
      witan.v1.MachineAdmin/Resolve /witan/v1/machines/resolve
        ROOT | {'type':'counter'} | not in effect
      witan.v1.MachineAdmin/SetClock /witan/v1/machines/set-clock
        ROOT | {} | mend the one that is wrong
      witan.v1.Persistence/Persist /witan/v1/persistence/persist
        ROOT | {'changes':[{'persistence_id':'cart'}]} | ok
      witan.v1.Persistence/ReadEvents /witan/v1/persistence/read-events
        ROOT | {'persistence_id':'cart'} | ok
        ROOT | {'slices':{'entity_type':'cart'}} | ok
        ROOT | {'tag':'sale'} | ok
      witan.v1.Persistence/FollowEvents /witan/v1/persistence/follow-events
        ROOT | {'persistence_id':'cart'} | ok
      witan.v1.Persistence/ListIds /witan/v1/persistence/list-ids
        ROOT | {} | ok
      witan.v1.Persistence/FindSaved /witan/v1/persistence/find-saved
        ROOT | {'persistence_id':'cart'} | ok
      witan.v1.Persistence/ReadPart /witan/v1/persistence/read-part
        ROOT | {'persistence_id':'cart'} | ok
      etcdserverpb.Maintenance/Status /v3/maintenance/status
        APP | {} | ok
      etcdserverpb.Maintenance/Alarm /v3/maintenance/alarm
        APP | {} | ok
        ROOT | {'action':'DEACTIVATE'} | ok
      etcdserverpb.Maintenance/Hash /v3/maintenance/hash
        ROOT | {} | ok
      etcdserverpb.Maintenance/HashKV /v3/maintenance/hashkv
        ROOT | {} | ok
      etcdserverpb.Maintenance/Snapshot /v3/maintenance/snapshot
        ROOT | {} | ok
      etcdserverpb.Maintenance/Defragment /v3/maintenance/defragment
        ROOT | {} | ok
      etcdserverpb.Maintenance/MoveLeader /v3/maintenance/transfer-leadership
        ROOT | {'targetID':1} | bad leader transferee
      etcdserverpb.Maintenance/Downgrade /v3/maintenance/downgrade
        ROOT | {} | not supported
      etcdserverpb.Auth/Authenticate /v3/auth/authenticate
        NOTHING | {'name':'app','password':'password-of-app'} | ok
      etcdserverpb.Auth/AuthEnable /v3/auth/enable
        ROOT | {} | ok
      etcdserverpb.Auth/AuthDisable /v3/auth/disable
        ROOT | {} | ok
      etcdserverpb.Auth/AuthStatus /v3/auth/status
        NOTHING | {} | ok
      etcdserverpb.Auth/UserAdd /v3/auth/user/add
        ROOT | {'name':'app'} | already exists
      etcdserverpb.Auth/UserGet /v3/auth/user/get
        APP | {'name':'app'} | ok
        ROOT | {'name':'root'} | ok
      etcdserverpb.Auth/UserList /v3/auth/user/list
        ROOT | {} | ok
      etcdserverpb.Auth/UserDelete /v3/auth/user/delete
        ROOT | {'name':'nobody'} | not found
      etcdserverpb.Auth/UserChangePassword /v3/auth/user/changepw
        ROOT | {'name':'app','hashedPassword':'x'} | bcrypt hash
      etcdserverpb.Auth/UserGrantRole /v3/auth/user/grant
        ROOT | {'user':'app','role':'app'} | ok
      etcdserverpb.Auth/UserRevokeRole /v3/auth/user/revoke
        ROOT | {'name':'app','role':'root'} | not granted
      etcdserverpb.Auth/RoleAdd /v3/auth/role/add
        ROOT | {'name':'app'} | already exists
      etcdserverpb.Auth/RoleGet /v3/auth/role/get
        APP | {'role':'app'} | ok
        ROOT | {'role':'other'} | not found
      etcdserverpb.Auth/RoleList /v3/auth/role/list
        ROOT | {} | ok
      etcdserverpb.Auth/RoleDelete /v3/auth/role/delete
        ROOT | {'role':'other'} | not found
      etcdserverpb.Auth/RoleGrantPermission /v3/auth/role/grant
        ROOT | {'name':'app'} | not given
      etcdserverpb.Auth/RoleRevokePermission /v3/auth/role/revoke
        ROOT | {'role':'app'} | not granted
      grpc.health.v1.Health/Check
        NOTHING | {} | ok
      grpc.health.v1.Health/Watch
        NOTHING | {} | ok
      grpc.reflection.v1.ServerReflection/ServerReflectionInfo
        NOTHING | {'list_services':''} | ok
      grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo
        NOTHING | {'list_services':''} | ok
      """;

  static final List<Row> ROWS = parse();

  /** Every method that a proto file declares, by its full name. */
  static final Map<String, MethodDescriptor> DECLARED = declared();

  private AccessTable() {}

  /** Turns each key in angle brackets into its base64, and ' into ". */
  static String json(String text) {
    return Pattern.compile("<(.*?)>")
        .matcher(text)
        .replaceAll(
            key -> "'" + Base64.getEncoder().encodeToString(key.group(1).getBytes(UTF_8)) + "'")
        .replace('\'', '"');
  }

  private static List<Row> parse() {
    var rows = new ArrayList<Row>();
    List<String> head = List.of();
    for (String line : TEXT.lines().toList()) {
      if (line.startsWith(" ")) {
        List<String> cells = Splitter.on('|').trimResults().splitToList(line);
        rows.add(
            new Row(
                head.get(0),
                head.subList(1, head.size()),
                Needs.valueOf(cells.get(0)),
                json(cells.get(1)),
                cells.get(2)));
      } else {
        head = Splitter.on(' ').splitToList(line);
      }
    }
    return rows;
  }

  private static Map<String, MethodDescriptor> declared() {
    var methods = new TreeMap<String, MethodDescriptor>();
    try (Stream<Path> files = Files.walk(Path.of("src/main/proto"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String text = Files.readString(file);
        var outer =
            Class.forName(
                option(text, "java_package") + "." + option(text, "java_outer_classname"));
        for (var service :
            ((FileDescriptor) outer.getMethod("getDescriptor").invoke(null)).getServices())
          service
              .getMethods()
              .forEach(
                  method -> methods.put(service.getFullName() + "/" + method.getName(), method));
      }
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
    // Served under its old name too.
    String reflection = "grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    methods.put(reflection.replace("v1", "v1alpha"), methods.get(reflection));
    return methods;
  }

  private static String option(String proto, String name) {
    return Pattern.compile(name + " = \"(.*)\"")
        .matcher(proto)
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }
}
