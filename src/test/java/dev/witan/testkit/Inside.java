package dev.witan.testkit;

import dev.witan.api.MembershipOutcome;
import dev.witan.member.Member;
import dev.witan.member.replica.MemberStatus;
import dev.witan.support.InMemory;
import dev.witan.support.Waits;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.pekko.grpc.GrpcClientSettings;

/** What Witan's own tests may see of the kit, and its users may not. */
public final class Inside {
  private static final Ports PORTS = new Ports();

  private Inside() {}

  /** A cluster whose syncs cost nothing, if the machine has a place for that. */
  public static TestCluster.Builder quick(int size) {
    return TestCluster.builder().size(size).under(InMemory.place());
  }

  /** Of the latest run, which may have ended. */
  public static Member core(TestMember member) {
    return member.server().member();
  }

  public static MemberStatus status(TestMember member) {
    return member.status();
  }

  public static long revision(TestMember member) {
    return (long) member.metric("witan_store_revision");
  }

  public static int port(TestMember member) {
    return URI.create(member.endpoint()).getPort();
  }

  public static List<Path> snapshots(TestMember member) throws IOException {
    try (Stream<Path> files = Files.list(member.settings().dataDir().resolve("snapshots"))) {
      return files.filter(file -> !file.toString().endsWith(".tmp")).toList();
    }
  }

  /** For a generated client of any service on the client port. */
  public static GrpcClientSettings grpc(TestCluster cluster, TestMember member) {
    return GrpcClientSettings.connectToServiceAt(Ports.HOST, port(member), cluster.system())
        .withTls(false)
        .withDeadline(Waits.PATIENCE);
  }

  /** With no member yet. The first {@link #stranger}s are its founders. */
  public static TestCluster empty(TestCluster.Builder builder) {
    return builder.empty();
  }

  /** One that has neither been added nor started. */
  public static TestMember stranger(TestCluster cluster) {
    return cluster.newMember();
  }

  /** None of them hears of the others' end. */
  public static void crashAll(TestCluster cluster) {
    cluster.members().forEach(cluster.network()::stopReceiving);
    KitThreads.forEach(cluster.members(), TestMember::crash);
  }

  /** Each message takes a time of its own. */
  public static void jitter(TestCluster cluster, SplittableRandom random, long maxNanos) {
    for (TestMember from : cluster.members()) {
      for (TestMember to : cluster.members()) {
        SplittableRandom own = random.split();
        cluster.network().delay(from, to, () -> own.nextLong(maxNanos));
      }
    }
  }

  /** Whether repeating the call would be pointless. */
  public static boolean isFinal(MembershipOutcome outcome) {
    return TestMember.isFinal(outcome);
  }

  public static int reservePort() {
    return PORTS.reserve();
  }

  public static KeyPair newKeys() {
    return Certificates.newKeys();
  }

  public static String pem(List<?> objects) {
    return Certificates.pem(objects);
  }

  public static String keyPem(KeyPair keys) {
    return Certificates.keyPem(keys);
  }

  public static Path write(Path file, String text) {
    return Certificates.write(file, text);
  }

  /** The use is named as in {@link Certificates.Use}. */
  public static X509Certificate sign(
      String subject,
      KeyPair keys,
      String issuer,
      KeyPair issuers,
      String use,
      Duration life,
      List<String> hosts) {
    return Certificates.sign(
        Certificates.subject(subject),
        keys,
        Certificates.subject(issuer),
        issuers,
        Certificates.Use.valueOf(use),
        life,
        hosts);
  }
}
