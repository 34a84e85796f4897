package dev.witan.edge.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.method.Method;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.Json;
import dev.witan.support.JsonRequests;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A JSON value is read as what it says, or refused. */
class JsonRequestTest extends EdgeFixture {
  @Test
  void aValueOfTheWrongTypeOrAnUnknownNameIsRefusedByItsFieldAndNothingIsWritten() {
    assertSoftly(
        softly -> {
          for (JsonRequests.Wrong wrong : JsonRequests.WRONG) {
            softly
                .assertThat(firstLine(wrong.route(), wrong.body()))
                .as(wrong.body())
                .contains("\"code\":3", ": " + wrong.field() + " must be ");
          }
        });
    assertThat(member.lastCommand).isNull();
    assertThat(member.lastRequest).isNull();
    for (JsonRequests.Wrong wrong : JsonRequests.WRONG)
      assertThat(json().post(wrong.route(), wrong.body()).status()).as(wrong.body()).isEqualTo(400);
  }

  @Test
  void soIsEveryFieldOfEveryRoute() {
    var tried = new HashSet<Descriptor>();
    var fields = new ArrayList<String>();
    for (Method<?> method : edge.methods()) {
      for (String route : method.routes().stream().limit(1).toList())
        tryFields(route, method.prototype().getDescriptorForType(), "", "%s", tried, fields);
    }
    assertThat(fields).contains("value", "timeout", "compare[0].target", "perm.range_end");
  }

  private void tryFields(
      String route,
      Descriptor type,
      String prefix,
      String around,
      Set<Descriptor> tried,
      List<String> fields) {
    if (!tried.add(type)) return;
    for (FieldDescriptor field : type.getFields()) {
      String path = prefix + field.getName() + (field.isRepeated() ? "[0]" : "");
      String body =
          around.formatted("{'" + field.getName() + (field.isRepeated() ? "':[%s]}" : "':%s}"));
      String wrong =
          switch (field.getJavaType()) {
            case BOOLEAN -> "'true'";
            case ENUM -> "'nonsense'";
            case INT, LONG -> "[1]";
            default -> "1234";
          };
      assertThat(firstLine(route, body.formatted(wrong))).contains(": " + path + " must be ");
      fields.add(path);
      if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE
          && !field.getMessageType().getFullName().startsWith("google."))
        tryFields(route, field.getMessageType(), path + ".", body, tried, fields);
    }
  }

  @Test
  void aRefusalListsTheNamesThatWouldDo() {
    assertThat(json().post("/v3/kv/txn", "{'compare':[{'result':'greater'}]}").get("message"))
        .endsWith("compare[0].result must be one of EQUAL, GREATER, LESS, NOT_EQUAL");
  }

  @Test
  void aWebSocketNamesTheFieldToo() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    json().socket("/v3/watch", "{'create_request':{'key':1234}}", messages);

    assertThat(messages.poll(20, SECONDS))
        .contains("\"http_code\":400", "create_request.key must be ");
  }

  @Test
  void whatEtcdAcceptsIsAccepted() {
    for (JsonRequests.Right right : JsonRequests.RIGHT)
      assertThat(json().post(right.route(), right.body()).status()).as(right.body()).isEqualTo(200);
    assertThat(json().post("/v3/kv/range", "{'key':'YQ=='}").get("kvs.0.value"))
        .isEqualTo("MTIzNDU2");
  }

  @Test
  void soIsWhatProtobufsMappingAllows() {
    json().post("/v3/kv/put", "{'key':'YQ','value':'-_8','lease':1e3}");
    assertThat(member.lastCommand.getPut())
        .isEqualTo(
            putOf("a", "").toBuilder().setValue(ByteString.fromHex("fbff")).setLease(1000).build());

    json()
        .post("/witan/v1/members/promote", "{'memberId':'18446744073709551615','timeout':'1.5s'}");
    assertThat(member.lastRequest.change()).asString().contains("=-1");
    assertThat(member.lastRequest.timeout()).isEqualTo(Duration.ofMillis(1500));
  }

  @Test
  void aRequestThatCouldBeReadInTwoWaysIsRefused() {
    assertThat(json().post("/v3/kv/put", "{'key':'YQ==','prev_kv':false,'prevKv':true}").text())
        .contains("prevKv repeats prev_kv");
    assertThat(json().post("/v3/kv/txn", "{'compare':[{'version':1,'mod_revision':2}]}").text())
        .contains("compare[0].mod_revision cannot go with version");
    assertThat(json().post("/v3/kv/put", "{'key':'YQ==','value':0080}").status()).isEqualTo(400);
    assertThat(member.lastCommand).isNull();
  }

  @Test
  void endlessNestingIsRefused() {
    Json.Reply reply = json().post("/v3/kv/txn", "{'success':[{'request_txn':".repeat(10_000));

    assertThat(reply.get("message")).isEqualTo(StoreErrors.NESTED_TOO_DEEPLY.message());
  }

  /** A stream that is wrongly accepted may never end. */
  private String firstLine(String route, String body) {
    try (Stream<String> lines = json().lines(route, body)) {
      return lines.findFirst().orElseThrow();
    }
  }
}
