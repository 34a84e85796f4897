package example;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Kv;
import dev.witan.testkit.TestCluster;
import io.netty.util.Version;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Witan's members use the Netty that this service's POM chooses. */
class NettyTest {
  private static final String CHOSEN = System.getProperty("chosen.netty");

  @AutoClose
  private final TestCluster cluster =
      TestCluster.builder().size(2).realNetwork().clientTls().peerTls().start();

  @Test
  void clientsAndPeersAreServedOverTlsByTheChosenNetty() {
    var client = cluster.followers().get(0).client();

    Kv.PutReply reply =
        client
            .<Kv.PutReply>ask(replyTo -> new Kv.Put("/hall", "open", replyTo))
            .toCompletableFuture()
            .join();

    assertThat(reply).isInstanceOf(Kv.Stored.class);
    assertThat(versionsThatWitansThreadsRun()).containsOnly(CHOSEN);
    assertThat(Version.identify().values())
        .extracting(Version::artifactVersion)
        .containsOnly(CHOSEN);
  }

  private static Stream<String> versionsThatWitansThreadsRun() {
    return Thread.getAllStackTraces().entrySet().stream()
        .filter(thread -> thread.getKey().getName().startsWith("witan"))
        .flatMap(thread -> Stream.of(thread.getValue()))
        .map(StackTraceElement::getClassName)
        .filter(name -> name.startsWith("io.netty.channel."))
        .map(name -> name.substring(0, name.lastIndexOf('.')))
        .map(NettyTest.class.getClassLoader()::getDefinedPackage)
        .map(Package::getImplementationVersion);
  }
}
