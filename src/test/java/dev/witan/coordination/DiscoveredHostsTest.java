package dev.witan.coordination;

import static dev.witan.coordination.Hosts.lease;
import static dev.witan.support.Asks.text;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.Settings;
import dev.witan.testkit.Inside;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Pekko services whose embedded members find each other. */
@Tag("slow")
class DiscoveredHostsTest {
  @TempDir Path directory;
  @RegisterExtension final Hosts hosts = new Hosts();

  private final int[] contacts = {Inside.reservePort(), Inside.reservePort()};

  @Test
  void aHostStartsBeforeItsClusterAndItsCallsAndLeasesWorkOnceThatIsFounded() {
    var first = hosts.start(member(0));
    Witan witan = Witan.start(first, Settings.of(first.settings().config()));
    assertThat(witan.ready().toCompletableFuture()).isNotDone();
    CompletionStage<Kv.PutReply> early = putUntilDecided(witan);

    var second = hosts.start(member(1), "witan-lease.start-member = on");
    WitanLease bo = lease(second, "job", "bo");

    get(witan.ready());
    assertThat(get(early)).isInstanceOf(Kv.Stored.class);
    assertThat(text(witan, "k")).isEqualTo("early");
    eventually("the lease").ignoreExceptions().until(() -> get(bo.acquire()));
    WitanLease ada = lease(first, "job", "ada");
    assertThat(get(ada.acquire())).isFalse();
    assertThat(get(bo.release())).isTrue();
    assertThat(get(ada.acquire())).isTrue();
  }

  /** One is always under way, so it crosses each change of life, and none may end as unknown. */
  private static CompletionStage<Kv.PutReply> putUntilDecided(Witan witan) {
    return witan
        .<Kv.PutReply>ask(to -> new Kv.Put("k", "early", to))
        .thenCompose(
            reply ->
                reply instanceof Failed failed
                        && !failed.mayHaveHappened()
                        && failed.reason() == Failed.Reason.UNAVAILABLE
                    ? putUntilDecided(witan)
                    : CompletableFuture.completedStage(reply));
  }

  private String member(int ordinal) {
    return """
        witan {
          name = shop-%d, data-dir = "%s", listen-peer-urls = "http://127.0.0.1:%d"
          discovery = config, founders = 2, discovery-port = %d, discovery-cluster-port = 0
          discovery-endpoints = "127.0.0.1:%d,127.0.0.1:%d"
        }
        """
        .formatted(
            ordinal,
            directory.resolve("shop-" + ordinal),
            Inside.reservePort(),
            contacts[ordinal],
            contacts[0],
            contacts[1]);
  }
}
