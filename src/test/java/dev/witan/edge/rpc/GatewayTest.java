package dev.witan.edge.rpc;

import static dev.witan.support.Waits.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.Method;
import dev.witan.support.Json;
import dev.witan.support.Rpc;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import java.net.http.WebSocket;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GatewayTest extends EdgeFixture {
  private static final String WATCH_A = "{'create_request':{'key':'YQ=='}}";

  private static final List<String> ETCDS_PATHS =
      Splitter.on(' ')
          .splitToList(
              "kv/range kv/put kv/deleterange kv/txn kv/compaction watch lease/grant lease/revoke"
                  + " lease/keepalive lease/timetolive lease/leases kv/lease/revoke kv/lease/timetolive"
                  + " kv/lease/leases cluster/member/add cluster/member/remove cluster/member/update"
                  + " cluster/member/list cluster/member/promote maintenance/alarm maintenance/status"
                  + " maintenance/defragment maintenance/hash maintenance/hashkv maintenance/snapshot"
                  + " maintenance/transfer-leadership maintenance/downgrade lock/lock lock/unlock"
                  + " election/campaign election/proclaim election/leader election/observe election/resign"
                  + " auth/enable auth/disable auth/status auth/authenticate auth/user/add auth/user/get auth/user/list"
                  + " auth/user/delete auth/user/changepw auth/user/grant auth/user/revoke auth/role/add auth/role/get"
                  + " auth/role/list auth/role/delete auth/role/grant auth/role/revoke");

  @Test
  void everyMethodButGrpcsOwnAnswersAtItsJsonRoutes() {
    var routes = new ArrayList<String>();
    for (Method<?> method : edge.methods()) {
      // etcd has no route for the latter either.
      if (method.name().startsWith("grpc.") || method.name().endsWith("/RangeStream")) continue;
      assertThat(method.routes()).as(method.name()).isNotEmpty();
      routes.addAll(method.routes());
      for (String route : method.routes()) {
        try (Stream<String> lines = json().lines(route, answerable(route))) {
          String first = lines.findFirst().orElseThrow();
          assertThat(JsonParser.parseString(first).isJsonObject()).as(route).isTrue();
          assertThat(first).as(route).doesNotContain(EdgeErrors.BUG.message(), "not valid JSON");
        }
      }
      String name =
          method.name().replaceFirst("(.*)/(.*)", "grpc_method=\"$2\",grpc_service=\"$1\"");
      assertThat(
              json()
                  .get("/metrics")
                  .text()
                  .lines()
                  .filter(line -> line.startsWith("grpc_server_started_total{" + name)))
          .singleElement()
          .asString()
          .endsWith(" " + method.routes().size() + ".0");
    }
    assertThat(routes).containsAll(Lists.transform(ETCDS_PATHS, path -> "/v3/" + path));
  }

  /** A body whose answer does not have to wait. Observe comes after Campaign in the table. */
  private static String answerable(String route) {
    if (route.equals("/v3/watch")) return WATCH_A;
    return route.startsWith("/v3/election/") ? "{'name':'ZQ=='}" : "{}";
  }

  @Test
  void outputHasEtcdsSpellingAndInputIsLenient() {
    json().post("/v3beta/kv/put", "{'key':'YQ==','value':'MQ==','unheard_of':1}");

    Json.Reply reply =
        json()
            .post(
                "/v3/kv/range",
                "{'key':'YQ==','rangeEnd':'Yg==','limit':1,'sort_order':2,'revision':'2'}");

    assertThat(reply.json().get("kvs"))
        .isEqualTo(
            JsonParser.parseString(
                "[{'key':'YQ==','create_revision':'2','mod_revision':'2','version':'1','value':'MQ=='}]"));
    assertThat(reply.json().keySet()).containsExactly("header", "kvs", "count");
  }

  @Test
  void anErrorHasTheFieldsOfBothGateways() {
    Json.Reply reply = json().post("/v3/lease/revoke", "{'ID':5}");

    assertThat(reply.status()).isEqualTo(404);
    assertThat(reply.json())
        .isEqualTo(
            JsonParser.parseString(
                "{'code':5,'error':'%s','message':'%1$s'}"
                    .formatted("etcdserver: requested lease not found")));
  }

  @Test
  void soHasAnErrorInAStream() {
    member.failure = EdgeErrors.NO_LEADER;

    Json.Reply reply = json().post("/v3/lease/keepalive", "{'ID':5}");

    assertThat(reply.status()).isEqualTo(503);
    assertThat(reply.json().get("error"))
        .isEqualTo(
            JsonParser.parseString(
                "{'code':14,'grpc_code':14,'http_code':503,'http_status':'Service Unavailable','message':'etcdserver: no leader'}"));
  }

  @ParameterizedTest
  @CsvSource({
    "/v3/kv/put,{",
    "/v3/kv/put,[]",
    "/v3/watch,{",
    "/v3/watch,nonsense",
    "/v3/lease/keepalive,{\"ID\":\"x\"}",
    "/v3/lock/lock,{",
    "/v3/maintenance/snapshot,{"
  })
  void malformedJsonIsABadRequest(String route, String body) {
    Json.Reply reply = json().post(route, body);

    assertThat(reply.status()).isEqualTo(400);
    assertThat(reply.text()).contains("not valid JSON");
  }

  @Test
  void aWatchOutlivesItsBodyAndSendsEachEventAtOnce() throws Exception {
    try (Stream<String> stream =
        json().lines("/v3/watch", WATCH_A + "\n{'create_request':{'key':'Yg=='}}")) {
      Iterator<Json.Reply> lines = stream.map(GatewayTest::parsed).iterator();
      assertThat(lines.next().get("result.created")).isEqualTo("true");
      assertThat(lines.next().get("result.watch_id")).isEqualTo("1");

      put(putOf("a", "1"));
      Json.Reply written = lines.next();
      assertThat(written.get("result.events.0.kv.value")).isEqualTo("MQ==");
      assertThat(written.get("result.events.0.type")).isNull();

      json().post("/v3/kv/deleterange", "{'key':'YQ=='}");
      assertThat(lines.next().get("result.events.0.type")).isEqualTo("DELETE");
    }
  }

  @Test
  void aKeepAliveEndsWithItsBodyAndOmitsTheTtlOfALostLease() {
    json().post("/v3/lease/grant", "{'ID':7,'TTL':600}");

    Json.Reply reply = json().post("/v3/lease/keepalive", "{'ID':'7'}{'ID':8}");

    assertThat(reply.text().lines().map(line -> parsed(line).get("result.TTL")))
        .containsExactly("600", null);
  }

  @Test
  void observeTellsEachValueAndEachSuccessor() {
    String leader =
        json()
            .post("/v3/election/campaign", "{'name':'ZQ==','value':'MQ=='}")
            .json()
            .get("leader")
            .toString();
    try (Stream<String> stream = json().lines("/v3/election/observe", "{'name':'ZQ=='}")) {
      Iterator<String> values = stream.map(line -> parsed(line).get("result.kv.value")).iterator();
      assertThat(values.next()).isEqualTo("MQ==");

      json().post("/v3/election/proclaim", "{'leader':" + leader + ",'value':'Mg=='}");
      json().post("/v3/election/resign", "{'leader':" + leader + "}");
      json().post("/v3/election/campaign", "{'name':'ZQ==','value':'Mw=='}");

      assertThat(List.of(values.next(), values.next())).containsExactly("Mg==", "Mw==");
    }
    assertThat(json().post("/v3/election/proclaim", "{'leader':" + leader + "}").get("error"))
        .isEqualTo("election: not leader");
  }

  @Test
  void aSnapshotIsTheSameBytesAsOverGrpc() throws Exception {
    put(putOf("a", "x".repeat(70_000)));
    var overGrpc = new ArrayList<ByteString>();
    try (Rpc.Exchange backup = rpc.open(SnapshotRequest.getDefaultInstance())) {
      backup.halfClose();
      backup.rest(SnapshotResponse.class).forEach(piece -> overGrpc.add(piece.getBlob()));
    }

    Stream<String> lines = json().post("/v3/maintenance/snapshot", "").text().lines();

    assertThat(
            lines.map(
                line ->
                    ByteString.copyFrom(
                        Base64.getDecoder().decode(parsed(line).get("result.blob")))))
        .hasSizeGreaterThan(3)
        .isEqualTo(overGrpc);
  }

  @Test
  void aWebSocketCarriesAWatchUntilItCloses() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    WebSocket socket = json().socket("/v3/watch", WATCH_A, messages);
    assertThat(parsed(messages.poll(20, SECONDS)).get("result.created")).isEqualTo("true");
    put(putOf("a", "1"));
    assertThat(parsed(messages.poll(20, SECONDS)).get("result.events.0.kv.value"))
        .isEqualTo("MQ==");

    socket.sendClose(WebSocket.NORMAL_CLOSURE, "").join();
    eventually("the watcher's release").until(() -> !member.isWatched());
  }

  @Test
  void aWebSocketWaitsForALockUntilItCloses() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    json().socket("/v3/lock/lock", "{'name':'YQ=='}", messages);
    assertThat(parsed(messages.poll(20, SECONDS)).get("result.key")).startsWith("YS");
    WebSocket waiter = json().socket("/v3/lock/lock", "{'name':'YQ=='}", messages);
    eventually("the waiter").until(member::isWatched);

    waiter.sendClose(WebSocket.NORMAL_CLOSURE, "").join();

    eventually("its withdrawal")
        .until(
            () ->
                json()
                    .post("/v3/kv/range", "{'key':'YQ==','range_end':'Yg=='}")
                    .get("count")
                    .equals("1"));
  }

  private static Json.Reply parsed(String line) {
    return new Json.Reply(200, line);
  }
}
