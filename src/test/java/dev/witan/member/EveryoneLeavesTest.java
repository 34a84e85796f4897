package dev.witan.member;

import static dev.witan.support.Waits.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.protobuf.Message;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.ClusterChangeNotPermitted;
import dev.witan.api.MembershipOutcome.Ok;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.support.Waits;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.log.Peer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The seed sets each round's delays and its callers' habits. Threads and election timers add a
 * chance of their own, so a failure may take several runs of its seed to return.
 */
@Tag("slow")
class EveryoneLeavesTest {
  private static ActorTestKit testKit;
  private static ScheduledExecutorService timer;
  private static ExecutorService players;
  private static List<CompletableFuture<Void>> rounds;

  private TestProbe<MembershipOutcome> probe;
  private SplittableRandom random;

  /** The members with a call under way, by its request id. */
  private final Map<String, Member> calling = new HashMap<>();

  @BeforeAll
  static void startSystem() {
    testKit = ActorTestKit.create();
    timer = Executors.newSingleThreadScheduledExecutor();
    // A round mostly waits for timers, so several are played at once.
    players = Executors.newFixedThreadPool(4);
    rounds =
        seeds()
            .mapToObj(
                seed ->
                    CompletableFuture.runAsync(() -> new EveryoneLeavesTest().play(seed), players))
            .toList();
  }

  @AfterAll
  static void stopSystem() {
    players.shutdownNow();
    testKit.shutdownTestKit();
    timer.shutdownNow();
  }

  static IntStream seeds() {
    return IntStream.range(0, 200);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void whenAllLeaveAtOnceEachCallHasOneOutcomeAndOneMemberKeepsTheData(int seed) {
    Waits.get(rounds.get(seed));
  }

  private void play(int seed) {
    random = new SplittableRandom(seed);
    probe = testKit.createTestProbe();
    var builder =
        Inside.quick(3 + 2 * (seed % 3))
            .setting("listen-client-urls", "none")
            .setting("heartbeat-interval", 20)
            .setting("election-timeout", 400);
    try (var cluster = builder.start()) {
      Inside.jitter(cluster, random.split(), 100_000L << random.nextInt(6));
      Map<Member, TestMember> hosts = Maps.uniqueIndex(cluster.members(), Inside::core);
      List<Member> members = List.copyOf(hosts.keySet());
      Map<String, CompletionStage<Result<Message>>> writes = write(members, "before");
      writes.values().forEach(Waits::ok);
      writes.putAll(write(members, "during"));

      List<Member> stayers = leaveAll(hosts);

      assertThat(stayers).as("members refused as the last voter").hasSize(1);
      Member survivor = stayers.get(0);
      assertThat(survivor.status().configuration().getMembersList())
          .extracting(Peer::getId)
          .containsExactly(survivor.status().id());
      Waits.ok(writes.get(key("during", survivor)));
      Waits.ok(Keys.put(survivor, "after"));
      assertThat(Keys.writesIn(Keys.current(survivor)))
          .doesNotHaveDuplicates()
          .containsAll(acknowledged(writes));
      assertThat(members)
          .allSatisfy(member -> assertThat(Waits.get(member.stop()).failed()).isFalse());
    }
    // Stopping ends every call that a member still holds, so a second outcome would come now.
    probe.expectNoMessage(Duration.ofMillis(2));
    probe.stop();
  }

  /** Repeats each member's leave until its outcome is final, and returns those that must stay. */
  private List<Member> leaveAll(Map<Member, TestMember> hosts) {
    boolean leaversVanish = random.nextBoolean();
    var callers = new ArrayList<>(hosts.keySet());
    Collections.shuffle(callers, new Random(random.nextLong()));
    callers.forEach(member -> leave(member, 0));
    var stayers = new ArrayList<Member>();
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!calling.isEmpty()) {
      MembershipOutcome outcome = probe.receiveMessage(PATIENCE);
      Member member = calling.remove(outcome.requestId());
      assertThat(member).as("a call that awaits %s", outcome).isNotNull();
      assertThat(outcome.memberId()).isEqualTo(member.status().id());
      if (outcome instanceof Ok ok) {
        assertThat(ok.members())
            .extracting(MemberInfo::id)
            .isNotEmpty()
            .doesNotContain(ok.memberId());
        if (leaversVanish) hosts.get(member).crash();
      } else if (Inside.isFinal(outcome)) {
        assertThat(((ClusterChangeNotPermitted) outcome).reason())
            .isEqualTo(RefusalReason.LAST_VOTER);
        stayers.add(member);
      } else {
        assertThat(deadline - System.nanoTime()).as("time left after %s", outcome).isPositive();
        leave(member, 1 + random.nextInt(5));
      }
    }
    return stayers;
  }

  /** Some calls will not be forwarded and some will not wait, so that every outcome turns up. */
  private void leave(Member member, int afterMillis) {
    String requestId = "leave-" + member.status().id();
    var plain = MembershipRequest.of(new MembershipChange.Leave(false)).withRequestId(requestId);
    MembershipRequest request =
        switch (random.nextInt(6)) {
          case 0 -> plain.withoutForwarding();
          case 1 -> plain.withTimeout(Duration.ofMillis(1));
          default -> plain;
        };
    calling.put(requestId, member);
    ActorRef<MembershipOutcome> replyTo = probe.ref();
    Runnable call =
        () -> {
          var unused = member.changeMembership(request, false).thenAccept(replyTo::tell);
        };
    if (afterMillis == 0) {
      call.run();
    } else {
      var unused = timer.schedule(call, afterMillis, TimeUnit.MILLISECONDS);
    }
  }

  private static Map<String, CompletionStage<Result<Message>>> write(
      List<Member> members, String when) {
    var writes = new HashMap<String, CompletionStage<Result<Message>>>();
    members.forEach(member -> writes.put(key(when, member), Keys.put(member, key(when, member))));
    return writes;
  }

  private static String key(String when, Member member) {
    return when + "/" + member.status().id();
  }

  private static List<String> acknowledged(Map<String, CompletionStage<Result<Message>>> writes) {
    return writes.keySet().stream()
        .filter(key -> Waits.get(writes.get(key)) instanceof Result.Ok)
        .toList();
  }
}
