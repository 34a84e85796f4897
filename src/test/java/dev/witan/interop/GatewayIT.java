package dev.witan.interop;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.witan.support.Json;
import dev.witan.support.JsonRequests;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class GatewayIT {
  @Test
  void etcdRefusesTheSameJsonAndGivesTheSameAnswersToTheRest(@TempDir Path directory) {
    try (var etcd = new Etcd(directory);
        var cluster = quick(1).start()) {
      var theirs = new Json("http://127.0.0.1:" + etcd.port());
      var ours = new Json(cluster.leader().endpoint());
      eventually("etcd's start")
          .until(() -> theirs.post("/v3/kv/range", "{'key':'YQ=='}").status() == 200);

      for (JsonRequests.Wrong wrong : JsonRequests.WRONG) {
        assertThat(theirs.post(wrong.route(), wrong.body()).text())
            .as(wrong.body())
            .containsPattern("cannot unmarshal|unknown value|illegal base64|end of JSON");
        assertThat(ours.post(wrong.route(), wrong.body()).status()).as(wrong.body()).isEqualTo(400);
      }
      for (JsonRequests.Right right : JsonRequests.RIGHT)
        assertThat(answer(ours, right)).as(right.body()).isEqualTo(answer(theirs, right));
    }
  }

  private static JsonObject answer(Json server, JsonRequests.Right request) {
    Json.Reply reply = server.post(request.route(), request.body());
    assertThat(reply.status()).as(reply.text()).isEqualTo(200);
    JsonObject answer = reply.json();
    answer.getAsJsonObject("header").keySet().removeIf(name -> !name.equals("revision"));
    return answer;
  }
}
