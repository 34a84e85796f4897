package dev.witan.testkit;

import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import dev.witan.Witan;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import dev.witan.support.InMemory;
import dev.witan.support.Tally;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClosingTest {
  @TempDir(factory = InMemory.class)
  Path directory;

  @Test
  void aMachineThatIsNotDeterministicFailsTheCloseEvenAtAMemberThatWasCutOff() {
    // Each replica that runs a command gets another number.
    var rolls = new AtomicLong();
    Tally dice = Tally.V1.reading(command -> rolls.incrementAndGet());
    var cluster = quick(3).under(directory).machines(dice).start();
    Witan leader = cluster.leader().embedded();
    eventually("the machine")
        .until(
            () -> get(leader.<Machines.Reply<Long>>ask(to -> new Machines.Query<>(dice, 0L, to))),
            reply -> reply instanceof Machines.Replied);
    cluster.isolate(cluster.followers().get(0));
    get(leader.<Machines.Reply<Long>>ask(to -> new Machines.Submit<>(dice, 0L, to)));
    assertThatThrownBy(cluster::close)
        .isInstanceOf(AssertionError.class)
        .hasMessageContainingAll("m0 and m1 differ", "m0 and m2 differ", "m1 and m2 differ");
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void closingLeavesNoThreadNoFileAndNoPort() throws IOException {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    List<String> urls;
    try (var cluster = quick(3).under(directory).clientTls().realNetwork().start()) {
      TestMember leader = cluster.leader();
      put(leader.embedded(), "embedded");
      put(leader.bridge().client(), "remote");
      leader.bridge().hold();
      cluster.delay(Duration.ofMillis(1));
      cluster.followers().get(0).crash();
      put(leader.embedded(), "that one lags");
      leader.pause();
      urls = List.of(leader.endpoint(), leader.peerUrl(), leader.bridge().endpoint());
    }
    assertThat(directory).isEmptyDirectory();
    for (String url : urls) {
      var address = new InetSocketAddress(Ports.ADDRESS, URI.create(url).getPort());
      new ServerSocket(address.getPort(), 1, address.getAddress()).close();
      new DatagramSocket(address).close();
    }
    eventually("the threads' end")
        .untilAsserted(
            () ->
                assertThat(Sets.difference(Thread.getAllStackTraces().keySet(), before))
                    .map(Thread::getName)
                    // The JVM's own, which it shares among all its code.
                    .allMatch(
                        name ->
                            name.matches(
                                "CompletableFutureDelayScheduler|ForkJoinPool.commonPool.*")));
  }

  @Test
  void aStartThatFailsLeavesNothing() {
    assertThatThrownBy(quick(2).under(directory).setting("election-timeot", 1)::start)
        .hasMessageContaining("Did you mean election-timeout?");
    assertThatThrownBy(quick(2).under(directory).setting("client-cert-auth", true)::start)
        .hasMessageContaining("--trusted-ca-file");
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void clustersRunSideBySideAndAStoppedMemberKeepsItsPorts() {
    KitThreads.forEach(
        List.of("a", "b", "c"),
        key -> {
          try (var cluster = quick(2).realNetwork().start()) {
            put(cluster.client(), key);
            cluster.member(0).stop();
            // This is how another cluster, in any JVM, would claim it.
            var address = new InetSocketAddress(Ports.ADDRESS, Inside.port(cluster.member(0)));
            assertThatThrownBy(() -> new DatagramSocket(address)).isInstanceOf(IOException.class);
            cluster.member(0).restart();
            assertThat(get(cluster.member(0).embedded(), key))
                .isInstanceOfSatisfying(
                    Kv.Found.class, found -> assertThat(found.revision()).isEqualTo(2));
          }
        });
  }
}
