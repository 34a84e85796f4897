package dev.witan.interop;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A real kube-apiserver on loopback, with RBAC on, and a kubectl that is its administrator. Neither
 * sees the environment or the user's own kubeconfig. Registered as a JUnit extension, it adds the
 * server's log to a test's failure.
 */
public final class KubeApiServer implements AutoCloseable, AfterTestExecutionCallback {
  private static final String KUBECONFIG =
      """
      apiVersion: v1
      kind: Config
      current-context: test
      contexts: [{name: test, context: {cluster: test, user: admin}}]
      clusters: [{name: test, cluster: {server: '%s', certificate-authority: '%s'}}]
      users: [{name: admin, user: {token: '%s'}}]
      """;

  private final int port = Ports.free();
  private final String token = UUID.randomUUID().toString();
  private final Path directory;
  private final Path kubectl;
  private final ProcessBuilder launch;
  private Program server;

  private KubeApiServer(Path directory, List<String> endpoints, List<String> extraFlags)
      throws IOException, GeneralSecurityException {
    this.directory = Files.createDirectories(directory).toAbsolutePath();
    Path binary = require("kube-apiserver");
    // An earlier kubectl on the PATH may be of a version that this server does not support.
    Path sibling = binary.resolveSibling("kubectl");
    kubectl = Files.isExecutable(sibling) ? sibling : require("kubectl");

    Files.writeString(kubeconfig(), KUBECONFIG.formatted(url(), certificateAuthority(), token));
    Files.writeString(directory.resolve("tokens.csv"), token + ",admin,admin,system:masters\n");
    Files.writeString(directory.resolve("accounts.key"), newSigningKey());

    var command = new ArrayList<>(List.of(binary.toString()));
    command.add("--etcd-servers=" + String.join(",", endpoints));
    command.add("--bind-address=127.0.0.1");
    command.add("--secure-port=" + port);
    command.add("--advertise-address=127.0.0.1");
    // The reconciler would refuse to publish a loopback address.
    command.add("--endpoint-reconciler-type=none");
    command.add("--service-cluster-ip-range=10.0.0.0/24");
    command.add("--cert-dir=" + this.directory);
    command.add("--token-auth-file=tokens.csv");
    command.add("--authorization-mode=RBAC");
    command.add("--service-account-issuer=" + url());
    command.add("--service-account-key-file=accounts.key");
    command.add("--service-account-signing-key-file=accounts.key");
    command.addAll(extraFlags);
    launch = Program.isolated(directory, command);
    server = Program.start(launch);
  }

  /**
   * Starts a server that stores its objects at {@code endpoints} and its own files in {@code
   * directory}, and returns once it is ready. Paths in {@code extraFlags} must be absolute.
   */
  public static KubeApiServer start(Path directory, List<String> endpoints, String... extraFlags)
      throws IOException, GeneralSecurityException {
    var kubernetes = new KubeApiServer(directory, endpoints, List.of(extraFlags));
    try {
      kubernetes.awaitReady();
      return kubernetes;
    } catch (RuntimeException | AssertionError e) {
      kubernetes.close();
      throw e;
    }
  }

  public String url() {
    return "https://127.0.0.1:" + port;
  }

  public String adminToken() {
    return token;
  }

  /** Kills the server if it runs, and returns once it is ready on the same port. */
  public void restart() {
    close();
    server = Program.start(launch);
    awaitReady();
  }

  public Path kubeconfig() {
    return directory.resolve("kubeconfig");
  }

  /** The PEM file that a client must trust, which the server writes as it starts. */
  public Path certificateAuthority() {
    return directory.resolve("apiserver.crt");
  }

  /** The output of a kubectl command that must succeed. */
  public String kubectl(String... arguments) {
    return startKubectl("", arguments).awaitExit().orFail();
  }

  public Program startKubectl(String input, String... arguments) {
    var command = new ArrayList<>(List.of(kubectl.toString(), "--kubeconfig=" + kubeconfig()));
    command.addAll(List.of(arguments));
    return Program.start(Program.isolated(directory, command), input);
  }

  @Override
  public void afterTestExecution(ExtensionContext test) {
    test.getExecutionException().ifPresent(e -> e.addSuppressed(new AssertionError(server.err())));
  }

  @Override
  public void close() {
    server.close();
  }

  private void awaitReady() {
    // Reading the log is far cheaper than starting kubectl again and again.
    server.awaitThat("kube-apiserver listens", () -> server.err().contains("Serving securely"));
    server.awaitThat(
        "kube-apiserver is ready",
        () -> startKubectl("", "get", "--raw=/readyz").awaitExit().status() == 0);
  }

  private static Path require(String program) {
    String remedy = "Install conda-forge's kubernetes-server and kubernetes-client.";
    return Program.onPath(program)
        .orElseThrow(() -> new AssertionError(program + " is not on the PATH. " + remedy));
  }

  private static String newSigningKey() throws GeneralSecurityException {
    byte[] key = KeyPairGenerator.getInstance("RSA").generateKeyPair().getPrivate().getEncoded();
    return "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"
        .formatted(Base64.getMimeEncoder().encodeToString(key));
  }
}
