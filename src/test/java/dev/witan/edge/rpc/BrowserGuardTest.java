package dev.witan.edge.rpc;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.edge.EdgeFixture;
import java.io.IOException;
import java.net.http.WebSocketHandshakeException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class BrowserGuardTest extends EdgeFixture {
  private static final String PUT = "POST /v3/kv/put";
  private static final String FOREIGN = "Origin: https://app.example";

  @Test
  void byDefaultOnlyTheMembersOwnPagesMayCall() throws Exception {
    assertThat(send(PUT, "127.0.0.1:1", FOREIGN)).startsWith("HTTP/1.1 403").contains("--cors");
    assertThat(send("OPTIONS /v3/kv/put", "127.0.0.1:1", FOREIGN)).startsWith("HTTP/1.1 403");
    assertThat(send(PUT, "127.0.0.1:1", "Origin: null")).startsWith("HTTP/1.1 403");
    assertThat(send(PUT, "127.0.0.1:1", "Origin: not an origin")).startsWith("HTTP/1.1 403");
    assertThat(send(PUT, "127.0.0.1:1", "Origin: http://127.0.0.1:2")).startsWith("HTTP/1.1 403");
    // A name that its owner has pointed at this member.
    assertThat(send(PUT, "app.example:1", "Origin: http://app.example:1"))
        .startsWith("HTTP/1.1 403");
    assertThatThrownBy(
            () ->
                json()
                    .socket(
                        "/v3/kv/put",
                        "{'key':'YQ=='}",
                        new ArrayDeque<>(),
                        "Origin",
                        "https://app.example"))
        .cause()
        .isInstanceOfSatisfying(
            WebSocketHandshakeException.class,
            refused -> assertThat(refused.getResponse().statusCode()).isEqualTo(403));
    assertThat(member.lastCommand).isNull();

    for (String own : List.of("127.0.0.1:1", "localhost:1", "[::1]:1", "localhost"))
      assertThat(send(PUT, own, "Origin: http://" + own))
          .startsWith("HTTP/1.1 200")
          .doesNotContain("Access-Control");
    assertThat(send(PUT, "app.example:1", "Accept: */*")).startsWith("HTTP/1.1 200");
  }

  @Test
  void aListedOriginMayCallAndReadTheAnswer() throws Exception {
    reopen(settings().with("cors", "HTTPS://App.example:443/"));
    var messages = new LinkedBlockingQueue<String>();

    assertThat(send("OPTIONS /v3/kv/put", "db:1", FOREIGN))
        .startsWith("HTTP/1.1 200")
        .contains("Allow-Origin: https://app.example", "authorization");
    assertThat(send(PUT, "db:1", FOREIGN))
        .startsWith("HTTP/1.1 200")
        .contains("Allow-Origin: https://app.example", "Vary: Origin");
    assertThat(send(PUT, "db:1", FOREIGN + ".other"))
        .startsWith("HTTP/1.1 403")
        .doesNotContain("Access-Control");
    json().socket("/v3/kv/put", "{'key':'YQ=='}", messages, "Origin", "https://app.example");
    assertThat(messages.poll(20, SECONDS)).startsWith("{\"result\"");

    reopen(settings().with("cors", "*"));
    assertThat(send(PUT, "db:1", FOREIGN)).startsWith("HTTP/1.1 200").contains("Allow-Origin: *");
  }

  @Test
  void theWhitelistLimitsTheHostsOfHttpButNotOfGrpc() throws Exception {
    reopen(settings().with("host-whitelist", "DB.example,[::1]"));

    assertThat(send(PUT, "db.Example:1", "Origin: http://db.example:1")).startsWith("HTTP/1.1 200");
    assertThat(send("GET /version", "[::1]:1", "Accept: */*")).startsWith("HTTP/1.1 200");
    assertThat(send("GET /version", "other.example", "Accept: */*"))
        .startsWith("HTTP/1.1 421")
        .contains("--host-whitelist");
    assertThatThrownBy(() -> json().socket("/v3/watch", "{}", new ArrayDeque<>()))
        .cause()
        .isInstanceOfSatisfying(
            WebSocketHandshakeException.class,
            refused -> assertThat(refused.getResponse().statusCode()).isEqualTo(421));
    assertThat(put(putOf("a", "")).hasHeader()).isTrue();
  }

  /** The host goes only into the header. */
  private String send(String start, String host, String header) throws IOException {
    return json()
        .raw(
            "%s HTTP/1.1\r\nHost: %s\r\n%s\r\nConnection: close\r\nContent-Length: 14\r\n\r\n{\"key\":\"YQ==\"}"
                .formatted(start, host, header));
  }
}
