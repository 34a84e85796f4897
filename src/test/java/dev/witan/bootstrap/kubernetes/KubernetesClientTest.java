package dev.witan.bootstrap.kubernetes;

import static dev.witan.bootstrap.kubernetes.StubApiServer.podList;
import static dev.witan.bootstrap.kubernetes.StubApiServer.runningPod;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.io.ByteStreams;
import com.google.common.net.InetAddresses;
import dev.witan.api.DiscoverySettings.KubernetesApi;
import dev.witan.bootstrap.pekko.ContactPoint;
import dev.witan.bootstrap.pekko.PodLookup;
import dev.witan.bootstrap.rules.Replicas;
import dev.witan.support.Authority;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Both calls that discovery makes: the list of pods, and the StatefulSet. */
class KubernetesClientTest {
  private static final List<String> REMEDIES =
      List.of(
          "ca.crt in",
          "clock",
          "must name",
          "cipher suite",
          "is up",
          "Mount the service account",
          "refuses the token",
          "Let the service account",
          "overloaded",
          "name the API server",
          "Run this in a pod");

  private final Authority authority = Authority.root("kubernetes");
  @TempDir Path account;

  @BeforeEach
  void mountTheAccount() throws IOException {
    StubApiServer.mountAccount(account, authority);
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
  void bothCallsWorkWithAServerThatHasOnlyThisVersion(String protocol) throws Exception {
    try (var api = new StubApiServer(authority.issue("api"), protocol)) {
      api.pods = podList(runningPod("127.0.0.2", 7627));
      assertThat(pods(api.environment())).containsExactly(contact("127.0.0.2", 7627));
      assertThat(statefulSet(api.environment()).read()).contains(new Replicas("witan", 0, 3));
    }
  }

  @Test
  void podsThatRunAreListedEvenWhileTheyTerminate() throws Exception {
    try (var api = serve(authority.issue("api"))) {
      api.pods =
          podList(
              runningPod("::1", 7001),
              runningPod("127.0.0.2", 7002)
                  .replace("\"metadata\": {}", "\"metadata\": {\"deletionTimestamp\": \"now\"}"),
              runningPod("127.0.0.3", 7003).replace("Running", "Failed"),
              runningPod("127.0.0.4", 7004).replace("witan-contact", "other"),
              "{\"spec\": {}, \"status\": {\"phase\": \"Pending\"}}");
      assertThat(pods(api.environment()))
          .containsExactly(contact("::1", 7001), contact("127.0.0.2", 7002));
    }
  }

  @Test
  void aMissingStatefulSetIsNoFailureButMissingPodsAre() throws Exception {
    try (var api = serve(authority.issue("api"))) {
      api.status = 404;
      assertThat(statefulSet(api.environment()).read()).isEmpty();
      assertThatThrownBy(() -> pods(api.environment()))
          .hasMessageContainingAll("404", "name the API server");
    }
  }

  @Test
  void aCertificateIsBlamedForWhatIsWrongWithIt() throws Exception {
    var elsewhere =
        authority.issue("api", Authority.Use.BOTH, Duration.ofDays(1), List.of("elsewhere"));
    var remedies =
        Map.of(
            Authority.root("other").issue("api"),
            "ca.crt in",
            Authority.root("kubernetes").issue("api"),
            "ca.crt in",
            authority.expired("api"),
            "clock",
            elsewhere,
            "must name");
    for (var each : remedies.entrySet()) {
      try (var api = serve(each.getKey())) {
        assertBothBlame(api.environment(), each.getValue());
      }
    }
  }

  @Test
  void aFailedHandshakeIsNotBlamedOnTheCa() throws Exception {
    byte[] protocolVersionAlert = {21, 3, 3, 0, 2, 2, 70};
    byte[] plainText = "HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8);
    assertBothBlame(protocolVersionAlert, "cipher suite");
    assertBothBlame(plainText, "cipher suite");
    assertBothBlame(new byte[0], "is up");
    assertBothBlame(StubApiServer.environment(Ports.free()), "is up");
  }

  @ParameterizedTest
  @CsvSource({
    "401, refuses the token",
    "403, Let the service account",
    "429, overloaded",
    "503, overloaded",
    "302, name the API server"
  })
  void aRefusalIsBlamedByItsStatus(int status, String remedy) throws Exception {
    try (var api = serve(authority.issue("api"))) {
      api.status = status;
      assertBothBlame(api.environment(), remedy);
    }
  }

  @Test
  void whatIsNoApiServerIsNamedAsSuch() throws Exception {
    try (var api = serve(authority.issue("api"))) {
      api.pods = "<html>";
      api.statefulSet = "<html>";
      assertBothBlame(api.environment(), "name the API server");
    }
    assertBothBlame(StubApiServer.environment(70_000), "name the API server");
    assertBothBlame(Map.of(), "Run this in a pod");
  }

  @ParameterizedTest
  @ValueSource(strings = {"token", "ca.crt"})
  void aBrokenFileOfTheAccountIsNamedAndNotQuoted(String file) throws Exception {
    try (var api = serve(authority.issue("api"))) {
      Files.writeString(account.resolve(file), "top\nsecret");
      assertThat(assertBothBlame(api.environment(), "Mount the service account"))
          .allSatisfy(message -> assertThat(message).contains(file).doesNotContain("secret"));
    }
  }

  /** Of a server that answers every connection with these bytes. */
  private void assertBothBlame(byte[] answer, String remedy) throws Exception {
    try (var server = new ServerSocket(0, 0, InetAddresses.forString("127.0.0.1"))) {
      new Thread(() -> answerAll(server, answer)).start();
      assertBothBlame(StubApiServer.environment(server.getLocalPort()), remedy);
    }
  }

  /** Returns the messages, which hold this remedy and no other. */
  private List<String> assertBothBlame(Map<String, String> environment, String remedy) {
    List<String> messages =
        Stream.of(
                catchThrowable(() -> pods(environment)),
                catchThrowable(() -> statefulSet(environment).read()))
            .map(Throwable::getMessage)
            .toList();
    for (String message : messages)
      assertThat(REMEDIES.stream().filter(message::contains)).as(message).containsExactly(remedy);
    return messages;
  }

  private static void answerAll(ServerSocket server, byte[] answer) {
    while (!server.isClosed()) {
      try (Socket client = server.accept()) {
        client.getOutputStream().write(answer);
        client.shutdownOutput();
        // Closing with the greeting unread would reset the connection, and lose the answer.
        ByteStreams.exhaust(client.getInputStream());
      } catch (IOException closed) {
        // The client has given up, or the test is over.
      }
    }
  }

  private static StubApiServer serve(Authority.Issued certificate) throws Exception {
    return new StubApiServer(certificate, "TLSv1.3");
  }

  private List<ContactPoint> pods(Map<String, String> environment) throws KubernetesException {
    var api = new KubernetesApi(StubApiServer.SELECTOR, "witan-contact", account);
    return new PodLookup(new KubernetesClient(account, environment), api).list(Program.PATIENCE);
  }

  private StatefulSets statefulSet(Map<String, String> environment) {
    return new StatefulSets(new KubernetesClient(account, environment), "witan");
  }

  private static ContactPoint contact(String address, int port) {
    return ContactPoint.of(InetAddresses.forString(address), port);
  }
}
