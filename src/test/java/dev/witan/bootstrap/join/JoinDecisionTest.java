package dev.witan.bootstrap.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.bootstrap.join.JoinReports.Findings;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Report;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;

class JoinDecisionTest {
  private static final URI GIVEN = URI.create("https://a:1");
  private static final Report BLANK =
      Report.newBuilder().setName("cy").setIncarnation(33).addPeerUrls("http://c:1").build();
  private static final Peer ADA = member(1, "ada", 11, "http://a:1");

  @Test
  void itGivesUpOnlyOnceNoUrlLeavesHope() {
    Findings absent = Findings.of(JoinFailure.ofPeer(GIVEN, new ConnectException("refused")));
    Findings reset =
        Findings.of(JoinFailure.ofPeer(GIVEN, new SocketException("Connection reset")));
    Findings untrusted = Findings.of(JoinFailure.ofPeer(GIVEN, new SSLException("untrusted")));

    assertThat(after(0, untrusted)).isInstanceOf(BootstrapAction.Stay.class);
    assertThat(after(5, untrusted)).isInstanceOf(BootstrapAction.GiveUp.class);
    assertThat(after(5, untrusted.plus(reset))).isInstanceOf(BootstrapAction.Wait.class);
    assertThat(after(60, untrusted.plus(reset))).isInstanceOf(BootstrapAction.GiveUp.class);
    assertThat(after(86_400, untrusted.plus(absent))).isInstanceOf(BootstrapAction.Wait.class);
  }

  @Test
  void itTakesAPlaceThatWasAddedByHandOnlyOnTheLeadersWord() {
    Report leader = leaderOf(ADA, member(3, "", 0, "http://c:1"));

    assertThat(judge(BLANK, leader))
        .isEqualTo(new BootstrapAction.Join(leader.getConfiguration(), 3));
    assertThat(judge(BLANK, leader.toBuilder().setLeader(0).build()))
        .isInstanceOf(BootstrapAction.Wait.class);
  }

  @Test
  void aWipedMemberCannotTakeItsFormerPlace() {
    assertThat(judge(BLANK, leaderOf(ADA, member(3, "cy", 99, "http://c:1"))).toString())
        .contains("GiveUp", "has this name", "witan member remove 3");
    assertThat(judge(BLANK, leaderOf(ADA, member(3, "bo", 99, "http://c:1"))).toString())
        .contains("GiveUp", "has this peer URL");
  }

  @Test
  void aLoopbackAddressIsNotOfferedToOtherMachines() {
    Report local = BLANK.toBuilder().setPeerUrls(0, "http://localhost:1").build();

    assertThat(judge(BLANK, leaderOf(ADA))).isInstanceOf(BootstrapAction.Apply.class);
    assertThat(judge(local, leaderOf(ADA)).toString()).contains("GiveUp", "cannot dial");
    assertThat(judge(local, leaderOf(member(1, "ada", 11, "http://[::1]:2"))))
        .isInstanceOf(BootstrapAction.Apply.class);
  }

  @Test
  void aUnixSocketIsOfferedOnlyToALeaderOnThisMachine() {
    Report local = BLANK.toBuilder().setPeerUrls(0, "unix:///run/cy").build();

    assertThat(judge(local, leaderOf(member(1, "ada", 11, "http://a_b:1"))).toString())
        .contains("GiveUp", "cannot dial");
    assertThat(judge(local, leaderOf(member(1, "ada", 11, "unix://ada:1"))))
        .isInstanceOf(BootstrapAction.Apply.class);
  }

  private static BootstrapAction after(int seconds, Findings findings) {
    return JoinDecision.judge(BLANK, findings, Duration.ofSeconds(seconds));
  }

  private static BootstrapAction judge(Report own, Report answer) {
    return JoinDecision.judge(own, new Findings(List.of(answer), List.of()), Duration.ZERO);
  }

  private static Report leaderOf(Peer... members) {
    return Report.newBuilder()
        .setClusterId(7)
        .setMemberId(members[0].getId())
        .setLeader(members[0].getId())
        .addAllPeerUrls(members[0].getPeerUrlsList())
        .setConfiguration(
            Configuration.newBuilder().setClusterId(7).addAllMembers(List.of(members)))
        .build();
  }

  private static Peer member(long id, String name, long incarnation, String url) {
    return Peer.newBuilder()
        .setId(id)
        .setIncarnation(incarnation)
        .addPeerUrls(url)
        .setProfile(Profile.newBuilder().setName(name))
        .build();
  }
}
