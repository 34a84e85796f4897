package dev.witan.edge.auth;

import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.port;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.auth.AccessTable.Needs;
import dev.witan.edge.auth.AccessTable.Row;
import dev.witan.store.auth.Access;
import dev.witan.support.Json;
import dev.witan.support.Rpc;
import dev.witan.support.Users;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Makes every call of {@link AccessTable} as each kind of caller, at a leader and a follower. */
class AccessTableTest {
  enum Who {
    NO_TOKEN,
    EXPIRED,
    APP,
    ROOT
  }

  private static TestCluster cluster;
  private final Map<Who, String[]> headers = new EnumMap<>(Who.class);
  private TestMember node;
  private Rpc rpc;

  @BeforeAll
  static void start() {
    // Nothing here is to fail over, however slow the machine.
    cluster = quick(2).setting("bcrypt-cost", 4).setting("election-timeout", "5s").start();
    Users.apply(core(cluster.leader()), Users.rootAndApp());
    lease(7, "app/vote/7");
    lease(8, "secret/vote/8");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void everyMethodAndRouteAdmitsExactlyThoseWhomTheTableNames(boolean atLeader) throws Exception {
    node = atLeader ? cluster.leader() : cluster.followers().get(0);
    var json = new Json(node.endpoint());
    var wrong = new ArrayList<String>();
    try (var opened = new Rpc(port(node))) {
      rpc = opened;
      logIn();
      for (Who who : Who.values()) {
        for (Row row : AccessTable.ROWS) {
          for (String door : Lists.asList("gRPC", row.routes().toArray(String[]::new))) {
            String got = door.equals("gRPC") ? overGrpc(row, who) : overJson(json, door, row, who);
            String wanted = expected(row, who);
            if (wanted.equals("ok") ? !got.equals(wanted) : !got.contains(wanted))
              wrong.add("%s by %s at %s: %s".formatted(row, who, door, got));
            if (got.equals("ok")) undo(row);
          }
        }
        for (String page : AccessTable.PAGES) {
          Json.Reply reply = json.get(page, headers.get(who));
          assertThat(reply.status()).as("%s by %s", page, who).isEqualTo(status(page, who));
          assertThat(reply.text()).doesNotContain("secret/");
        }
      }
    }
    assertThat(wrong).isEmpty();
  }

  private static int status(String page, Who who) {
    if (page.equals(AccessTable.FEED) && who == Who.NO_TOKEN) return 400;
    if (page.equals(AccessTable.FEED) && who == Who.EXPIRED) return 401;
    return page.equals("/ui/") ? 302 : 200;
  }

  private static String expected(Row row, Who who) {
    if (row.needs() == Needs.NOTHING) return row.answer();
    return switch (who) {
      case NO_TOKEN -> "etcdserver: user name is empty";
      case EXPIRED -> "etcdserver: invalid auth token";
      case APP -> row.needs() == Needs.APP ? row.answer() : "etcdserver: permission denied";
      case ROOT -> row.answer();
    };
  }

  private String overGrpc(Row row, Who who) throws Exception {
    MethodDescriptor method = AccessTable.DECLARED.get(row.method());
    var request = DynamicMessage.newBuilder(method.getInputType());
    JsonFormat.parser().merge(row.json(), request);
    try (var exchange =
        rpc.open(
            row.method(),
            request.build(),
            DynamicMessage.getDefaultInstance(method.getOutputType()),
            headers.get(who))) {
      exchange.halfClose();
      Result<Message> first = exchange.next().orElseThrow();
      if (first instanceof Result.Failed) return Users.outcome(first);
      var reason = method.getOutputType().findFieldByName("cancel_reason");
      return reason != null && first.orThrow().hasField(reason)
          ? (String) first.orThrow().getField(reason)
          : "ok";
    }
  }

  private String overJson(Json json, String route, Row row, Who who) {
    try (Stream<String> lines =
        AccessTable.DECLARED.get(row.method()).isServerStreaming()
            ? json.lines(route, row.json(), headers.get(who))
            : Stream.of(json.post(route, row.json(), headers.get(who)).text())) {
      String first = lines.findFirst().orElseThrow();
      return first.startsWith("{\"error\"") || first.contains("cancel_reason") ? first : "ok";
    }
  }

  private void undo(Row row) {
    if (row.method().endsWith("/LeaseRevoke")) lease(8, "secret/vote/8");
    if (row.method().endsWith("/AuthDisable")) {
      Users.apply(core(node), Users.enable(true));
      logIn();
    }
  }

  private void logIn() {
    headers.put(Who.NO_TOKEN, new String[0]);
    headers.put(Who.APP, new String[] {"authorization", Users.login(rpc, "app")});
    headers.put(Who.ROOT, new String[] {"authorization", Users.login(rpc, "root")});
    // Root's own in every way, but issued an hour ago.
    Access access = core(node).localView().access();
    String expired =
        new SimpleTokens(
                Duration.ofDays(1),
                InstantSource.offset(InstantSource.system(), Duration.ofHours(-1)))
            .issue(Users.caller("root").toBuilder().setRevision(access.revision()).build(), access)
            .orThrow();
    headers.put(Who.EXPIRED, new String[] {"authorization", expired});
  }

  private static void lease(long id, String key) {
    Users.apply(
        core(cluster.leader()),
        Command.newBuilder()
            .setLeaseGrant(LeaseGrantRequest.newBuilder().setID(id).setTTL(3600))
            .build(),
        Command.newBuilder().setPut(EdgeFixture.putOf(key, "").toBuilder().setLease(id)).build());
  }
}
