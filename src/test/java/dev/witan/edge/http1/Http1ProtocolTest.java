package dev.witan.edge.http1;

import static dev.witan.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.EdgeFixture;
import dev.witan.edge.http.ConnectionLimits;
import dev.witan.edge.http.Request;
import dev.witan.edge.limits.Limits;
import dev.witan.support.Http2;
import dev.witan.support.LogLines;
import dev.witan.support.Mangler;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** HTTP/1.0 and 1.1, as load balancers, scripts and browsers send them. */
class Http1ProtocolTest extends EdgeFixture {
  private static final long AMPLE = 1 << 28;
  private static final String CLOSE = "Connection: close\r\n\r\n";
  private static final String PUT = "POST /v3/kv/put HTTP/1.1\r\nHost: a\r\n";
  private static final String BODY = "{\"key\":\"YQ==\"}";

  @RegisterExtension final LogLines log = new LogLines();

  @AfterEach
  void everythingComesBackAndNothingWasOurFault() {
    awaitNothingTaken();
    assertThat(log.warnings()).noneMatch(line -> line.contains("internal fault"));
  }

  @Test
  void aLoadBalancersCheckNeedsNoHostEvenWithAWhitelist() throws Exception {
    reopen(settings().with("host-whitelist", "store.example"));

    assertThat(json().raw("GET /health HTTP/1.0\r\n\r\n"))
        .startsWith("HTTP/1.1 200 OK")
        .contains("Content-Type: application/json", "Content-Length: ")
        .endsWith("{\"health\":\"true\",\"reason\":\"\"}");
    assertThat(json().raw("GET http://other/health HTTP/1.0\r\n\r\n")).startsWith("HTTP/1.1 421");
  }

  @Test
  void aStreamToAnOldClientIsNotChunked() throws IOException {
    String body = "{\"ID\":7}";

    assertThat(json().raw("POST /v3/lease/keepalive HTTP/1.0\r\nContent-Length: 8\r\n\r\n" + body))
        .doesNotContainIgnoringCase("chunked")
        .contains("\r\n\r\n{\"result\":")
        .endsWith("}\n");
  }

  @Test
  void headersOf64KibAreTakenAndMoreAreRefusedByName() throws IOException {
    String start = "GET /version HTTP/1.1\r\nHost: a\r\nCookie: ";

    assertThat(json().raw(start + "x".repeat(64 << 10) + "\r\n" + CLOSE))
        .startsWith("HTTP/1.1 200");
    assertThat(json().raw(start + "x".repeat(900 << 10) + "\r\n\r\n"))
        .startsWith("HTTP/1.1 431")
        .contains("64 KiB");
  }

  @Test
  void aLongOrMalformedRequestIsToldWhy() throws IOException {
    for (int length : new int[] {Request.MAX_TARGET_CHARS, 100_000})
      assertThat(json().raw("GET /" + "x".repeat(length) + " HTTP/1.1\r\n\r\n"))
          .startsWith("HTTP/1.1 414");
    assertThat(json().raw("GET /health?%zz HTTP/1.1\r\n" + CLOSE)).contains("Percent-encode");
    assertThat(json().raw("HELLO THERE\r\n\r\n")).startsWith("HTTP/1.1 400");
  }

  @Test
  void aBrokenChunkStoresNothing() throws IOException {
    String answer =
        json().raw(PUT + "Transfer-Encoding: chunked\r\n\r\ne\r\n" + BODY + "\r\nzz\r\n");

    assertThat(answer).startsWith("HTTP/1.1 4");
    assertThat(member.lastCommand).isNull();
  }

  @Test
  void requestsThatAreSentAheadAreAnsweredInOrder() throws IOException {
    String put = PUT + "Content-Length: 14\r\n\r\n" + BODY;

    String answers =
        json()
            .raw(
                put.repeat(3)
                    + "HEAD /version HTTP/1.1\r\n\r\n".repeat(500)
                    + "GET /none HTTP/1.1\r\n"
                    + CLOSE);

    assertThat(answers)
        .containsSubsequence(
            "\"revision\":\"2\"", "\"revision\":\"3\"", "\"revision\":\"4\"", " 200 ", " 404 ")
        .doesNotContain("etcdserver");
  }

  @Test
  void aClientMayWaitToBeAskedForItsBodyAndEndItsOutputBeforeTheAnswer() throws IOException {
    try (Socket client = Http2.connect(port)) {
      var in = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
      client
          .getOutputStream()
          .write((PUT + "Expect: 100-continue\r\nContent-Length: 14\r\n\r\n").getBytes(UTF_8));
      assertThat(in.readLine()).isEqualTo("HTTP/1.1 100 Continue");

      client.getOutputStream().write(BODY.getBytes(UTF_8));
      client.shutdownOutput();

      assertThat(in.lines()).contains("HTTP/1.1 200 OK").last().asString().contains("revision");
    }
  }

  @Test
  void aClientThatHasEndedItsOutputGetsAllOfALargeAnswer() throws Exception {
    for (int i = 0; i < 80; i++) put(putOf("a" + i, "x".repeat(90_000)));
    try (Socket client = Http2.connect(port)) {
      Http2.post(client, "/v3/kv/range", "{'key':'YQ==','range_end':'Yg=='}");
      client.shutdownOutput();

      assertThat(
              new String(client.getInputStream().readAllBytes(), UTF_8)
                  .endsWith("\"count\":\"80\"}\r\n0\r\n\r\n"))
          .isTrue();
    }
  }

  @Test
  void headersThatNeverEndCountAmongTheOpenCalls() throws Exception {
    limits = new Limits(AMPLE, AMPLE, AMPLE, 100_000, AMPLE, 9, 9);
    reopen(settings());
    byte[] unfinished = ("GET / HTTP/1.1\r\nCookie: " + "x".repeat(60_000)).getBytes(UTF_8);
    try (Socket first = Http2.connect(port);
        Socket second = Http2.connect(port)) {
      first.getOutputStream().write(unfinished);
      eventually("its charge").until(() -> taken("calls") > 0.6);
      second.getOutputStream().write(unfinished);

      log.await("more than its share");
    }
  }

  @Test
  void pastTheLimitOnConnectionsProbesAloneAreServed() throws Exception {
    limits = new Limits(AMPLE, AMPLE, AMPLE, AMPLE, AMPLE, 1, 9);
    reopen(settings());
    var idle = new ArrayList<Socket>();
    try {
      for (int i = 0; i < ConnectionLimits.MAX_PROBES + 20; i++) idle.add(Http2.connect(port));
      log.await("Refusing connections", "--max-client-connections");

      for (String probe : List.of("/health", "/livez", "/readyz?verbose", "/metrics"))
        assertThat(json().raw("GET " + probe + " HTTP/1.1\r\n\r\n")).startsWith("HTTP/1.1 200");
      assertThat(json().raw(PUT + "Content-Length: 14\r\n\r\n" + BODY))
          .startsWith("HTTP/1.1 503")
          .contains("--max-client-connections");
    } finally {
      for (Socket socket : idle) socket.close();
    }
  }

  @Test
  void mangledRequestsCostOnlyTheirOwnConnection() throws Exception {
    String upgrade =
        String.join(
            "\r\n",
            "GET /v3/watch HTTP/1.1",
            "Upgrade: websocket",
            "Connection: Upgrade",
            "Sec-WebSocket-Version: 13",
            "Sec-WebSocket-Key: YQ==",
            "",
            "\u0081\u0082\0\0\0\0{}\u0089\u0080\0\0\0\0");
    Mangler.feed(
        300,
        Stream.of(
                PUT + "Transfer-Encoding: chunked\r\n\r\ne\r\n" + BODY + "\r\n0\r\n\r\n",
                PUT + "Content-Length: 14\r\n\r\n" + BODY + "GET /health?a=%41 HTTP/1.0\r\n\r\n",
                upgrade)
            .map(sample -> sample.getBytes(ISO_8859_1))
            .toList(),
        bytes -> {
          try (Socket client = Http2.connect(port)) {
            client.getOutputStream().write(bytes);
            client.shutdownOutput();
            client.getInputStream().readAllBytes();
          } catch (SocketException reset) {
            // That is how a member hangs up.
          }
        });

    eventually("their places").until(() -> taken("connections") == 0);
    put(putOf("a", "1"));
  }
}
