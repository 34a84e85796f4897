package dev.witan.member.observe;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Asks;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What the status page lists as having happened. */
class EventsTest {
  private static final Pattern OUTAGE = Pattern.compile("after ([\\d.]+) (m?s) without a leader");

  @Test
  void anOutageIsCountedFromTheLastWordOfTheSilentLeader() {
    try (var cluster = quick(3).start()) {
      TestMember first = cluster.leader();
      TestMember asker = cluster.followers().get(0);

      cluster.isolate(first);
      TestMember second = cluster.awaitLeaderOtherThan(first);
      cluster.heal();

      Matcher outage = OUTAGE.matcher(awaitEvent(asker, second.name() + " leads in term").text());
      assertThat(outage.find()).isTrue();
      double millis = Double.parseDouble(outage.group(1)) * (outage.group(2).equals("s") ? 1e3 : 1);
      assertThat(millis).isGreaterThan(0.9 * asker.settings().electionTimeout().toMillis());
    }
  }

  @Test
  void aMemberThatReturnsListsNoElection() {
    try (var cluster = quick(3).start()) {
      TestMember leader = cluster.leader();
      TestMember follower = cluster.followers().get(0);

      follower.stop();
      follower.restart();
      cluster.await("it follows", () -> core(follower).status().leader() == leader.id());
      cluster.isolate(follower);
      cluster.awaitNoLeader(follower);
      cluster.heal();
      cluster.await("it follows again", () -> core(follower).status().leader() == leader.id());

      assertThat(eventsAt(follower))
          .noneMatch(event -> event.kind() == ClusterEvent.Kind.LEADER)
          .filteredOn(event -> event.text().startsWith("Found " + leader.name() + " leading"))
          .hasSizeGreaterThanOrEqualTo(2);
    }
  }

  @Test
  void aFollowersDeathAndReturnAreListedAtEveryMember() {
    try (var cluster = quick(3).start()) {
      TestMember leader = cluster.leader();
      TestMember mortal = cluster.followers().get(0);
      TestMember other = cluster.followers().get(1);
      String death = leader.name() + " lost touch with " + mortal.name();

      mortal.crash();
      awaitEvent(other, death);
      mortal.restart();

      for (TestMember member : cluster.members()) {
        awaitEvent(member, leader.name() + " hears " + mortal.name() + " again");
        assertThat(eventsAt(member)).extracting(ClusterEvent::text).containsOnlyOnce(death);
      }
    }
  }

  @Test
  void theDeathThatCostsTheQuorumIsListedToo() {
    try (var cluster = quick(2).start()) {
      TestMember leader = cluster.leader();
      TestMember mortal = cluster.followers().get(0);

      mortal.crash();
      cluster.awaitNoLeader(leader);

      awaitEvent(leader, leader.name() + " lost touch with " + mortal.name());
    }
  }

  @Test
  void anAlarmThatAStartReplaysIsNotListedAsNew() {
    try (var cluster = quick(1).start()) {
      TestMember member = cluster.leader();
      Asks.put(member.embedded(), "key", "the start is over");
      var alarm =
          AlarmRequest.newBuilder()
              .setAction(AlarmRequest.AlarmAction.ACTIVATE)
              .setAlarm(AlarmType.NOSPACE)
              .setMemberID(member.id());
      get(core(member).write(Command.newBuilder().setAlarm(alarm).build(), Duration.ofSeconds(30)))
          .orThrow();
      awaitEvent(member, member.name() + " raised NOSPACE");

      member.crash();
      member.restart();

      awaitEvent(member, "Found that ");
      assertThat(eventsAt(member))
          .filteredOn(event -> event.kind() == ClusterEvent.Kind.ALARM)
          .extracting(ClusterEvent::text)
          .containsExactly("Found that " + member.name() + " had raised NOSPACE");
    }
  }

  @Test
  void aNewMemberListsNoChangeFromBeforeItWasAdded() {
    try (var cluster = quick(1).start()) {
      cluster.add();
      TestMember newest = cluster.add();

      awaitEvent(newest, newest.name() + " became a voter");
      assertThat(eventsAt(newest))
          .filteredOn(event -> event.kind() == ClusterEvent.Kind.MEMBERS)
          .hasSize(1);
    }
  }

  private static List<ClusterEvent> eventsAt(TestMember member) {
    return get(core(member).pollMembers()).events();
  }

  private static ClusterEvent awaitEvent(TestMember member, String start) {
    List<ClusterEvent> matching =
        eventually(member + " lists: " + start)
            .until(
                () ->
                    eventsAt(member).stream()
                        .filter(each -> each.text().startsWith(start))
                        .toList(),
                found -> !found.isEmpty());
    return matching.get(matching.size() - 1);
  }
}
