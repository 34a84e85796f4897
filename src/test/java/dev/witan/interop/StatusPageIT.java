package dev.witan.interop;

import static dev.witan.interop.Browser.ENTER;
import static dev.witan.interop.Browser.TAB;
import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Joiner;
import com.google.common.collect.Maps;
import dev.witan.cli.Cli;
import dev.witan.support.Json;
import dev.witan.support.Notebook;
import dev.witan.support.Notebooks;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Users;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The status page in a real browser. It leaves its screenshots under target/screenshots. */
@Tag("interop")
class StatusPageIT {
  private static final String PUT = "{'key':'a2V5','value':'dmFsdWU='}";

  private static Browser browser;

  @BeforeAll
  static void start(@TempDir Path directory) {
    browser = new Browser(directory);
  }

  @AfterAll
  static void stop() {
    browser.close();
  }

  @BeforeEach
  void sitAtADesk() {
    browser.screen(1100, "light");
  }

  @AfterEach
  void noScriptFailedAndNoPolicyWasBroken() {
    browser.open("about:blank");
    assertThat(browser.complaints()).isEmpty();
  }

  @Test
  void itFollowsAClusterAsItsMembersAreKilledOneByOne() throws IOException {
    var load = Executors.newSingleThreadScheduledExecutor();
    try (var cluster = ProcessCluster.start(3)) {
      ProcessCluster.Member first = cluster.leader();
      ProcessCluster.Member here = cluster.followers().get(0);
      ProcessCluster.Member other = cluster.followers().get(1);
      var unused =
          load.scheduleWithFixedDelay(
              () -> here.json().post("/v3/kv/put", PUT), 0, 20, TimeUnit.MILLISECONDS);

      browser.open(here.endpoint() + "/ui/");
      browser.awaitText("#verdict", "Healthy", "can take 1 more failure");
      browser.awaitText("#members tr", first.name(), "Leader", "Up", "entr", "0%");
      // Every unit of time ends so, and the dash for no value does not.
      browser.awaitText("#latency .first b", "s");
      assertThat(browser.texts("#picture text")).containsExactlyInAnyOrder("m1", "m2", "m3");
      assertThat(browser.texts("section.wide")).isEmpty();
      assertThat(browser.requests()).isNotEmpty().allMatch(url -> url.startsWith(here.endpoint()));
      browser.screenshot("healthy");

      first.kill();
      String second = cluster.leader().name();
      browser.awaitText("#verdict", "degraded", first.name() + " is unreachable", "One more");
      browser.awaitText("#members tr", second, "Leader");
      browser.awaitText("#members tr", first.name(), "Unreachable");
      browser.awaitText("#events li", second + " leads in term");
      assertThat(browser.texts("#picture .link.bad")).hasSize(1);

      String id = Long.toUnsignedString(here.status().getHeader().getMemberId());
      other.json().post("/v3/cluster/member/remove", "{'ID':'%s'}".formatted(id));
      browser.awaitText("#calls li", "Remove " + here.name(), "refused", "at " + other.name());
      browser.screenshot("leader-killed");

      other.kill();
      browser.awaitText("#verdict", "No leader", "Of 3 voters, 1 answers");
      assertThat(browser.texts("#members .leader")).isEmpty();
      browser.screen(1100, "dark");
      browser.screenshot("no-quorum");

      here.kill();
      browser.awaitText("#verdict", here.name() + " does not answer", "out of date");
      assertThat(browser.texts("#verdict").get(0))
          .contains("the quorum is lost", "Start the missing members")
          .doesNotContain("may be well");
      assertThat(browser.texts("#verdict a")).containsExactlyInAnyOrder(first.name(), other.name());
      browser.screenshot("silent");

      cluster.restartStopped();
      browser.awaitText("#verdict", "Healthy");
      assertThat(browser.texts(".stale")).isEmpty();
    } finally {
      load.shutdownNow();
    }
  }

  @Test
  void withAuthOnItShowsNothingButToAUserAndTheKeyboardSuffices() throws IOException {
    try (var cluster = quick(2).start()) {
      TestMember member = cluster.leader();
      TestMember other = cluster.followers().get(0);
      browser.open(member.endpoint() + "/ui");
      browser.awaitText("#verdict", "Healthy");

      Users.apply(core(member), Users.rootAndApp());
      awaitSignIn(member);
      browser.type("app" + TAB + "wrong" + ENTER);
      browser.awaitText("#refusal", "invalid user ID or password");
      browser.screenshot("sign-in");
      browser.type(Users.passwordOf("app") + ENTER);
      browser.awaitText("#verdict", "Healthy");

      browser.open(member.endpoint() + "/ui");
      browser.awaitText("#sign-out", "Sign out");
      browser.type(TAB + ENTER);
      awaitSignIn(member);

      browser.type("app" + TAB + Users.passwordOf("app") + ENTER);
      browser.awaitText("#verdict", "Healthy");
      Users.apply(core(member), Users.delete("app"));
      browser.awaitText("#refusal", "Your sign-in has ended");
      awaitSignIn(member);

      browser.type("root" + TAB + Users.passwordOf("root") + ENTER);
      browser.awaitText("#verdict", "Healthy");
      other.crash();
      browser.awaitText("#verdict", "No leader");
      eventually("the leader gives up").until(core(member)::isLeaderless);
      browser.evaluate("document.getElementById('sign-out').click()");
      awaitSignIn(member);
      browser.type("root" + TAB + Users.passwordOf("root") + ENTER);
      browser.awaitText("#refusal", "has no leader");
    }
  }

  @Test
  void aVisitorWhoCannotSignInIsToldOfTheLostLeaderUntilOneIsBack() throws IOException {
    try (var cluster = quick(2).start()) {
      TestMember member = cluster.leader();
      TestMember other = cluster.followers().get(0);
      Users.apply(core(member), Users.rootAndApp());
      other.crash();
      eventually("the leader gives up").until(core(member)::isLeaderless);

      browser.open(member.endpoint() + "/ui");
      awaitSignIn(member);
      browser.awaitText("#verdict", "No leader", "the quorum is lost", "start the missing members");
      browser.type("app" + TAB + Users.passwordOf("app") + ENTER);
      browser.awaitText("#refusal", "has no leader");
      browser.screenshot("sign-in-without-leader");

      member.crash();
      browser.awaitText("#verdict", "does not answer", "it said: No leader");
      browser.type(Users.passwordOf("app") + ENTER);
      browser.awaitText("#refusal", "does not answer");
      member.restart();
      eventually("the member's silence is forgotten")
          .until(() -> String.join("", browser.texts("#refusal")), String::isEmpty);
      browser.type(Users.passwordOf("app") + ENTER);
      browser.awaitText("#refusal", "has no leader");

      other.restart();
      eventually("the bad news is gone")
          .until(() -> String.join("", browser.texts("#refusal, #verdict")), String::isEmpty);
      browser.type(Users.passwordOf("app") + ENTER);
      browser.awaitText("#verdict", "Healthy");
    }
  }

  @Test
  void aFollowerThatIsCutOffFromTheLeaderAloneSaysThatTheOthersServe() throws IOException {
    try (var cluster = quick(3).start()) {
      TestMember leader = cluster.leader();
      TestMember here = cluster.followers().get(0);
      cluster.partition(List.of(here), List.of(leader));
      cluster.awaitNoLeader(here);

      browser.open(here.endpoint() + "/ui");
      browser.awaitText(
          "#verdict", "Serving", here.name() + " is cut off", leader.name() + " leads in term");
      browser.awaitText("#members tr", leader.name(), "Leader", "Silent here");
      browser.screenshot("cut-off");

      cluster.heal();
      browser.awaitText("#verdict", "Healthy");
      browser.awaitText("#events li", leader.name() + " hears " + here.name() + " again");
      browser.screenshot("back-in-touch");
    }
  }

  @Test
  void longNamesThatDifferOnlyInTheMiddleGetLabelsThatDiffer() throws IOException {
    String name = "production-%s-coordination-%s-member";
    try (var cluster = Inside.empty(quick(3))) {
      found(
          cluster,
          List.of(
              name.formatted("eu", "1a"), name.formatted("eu", "1b"), name.formatted("us", "1a")));
      browser.open(cluster.member(0).endpoint() + "/ui");
      browser.awaitText("#verdict", "Healthy");

      assertThat(browser.texts("#picture text"))
          .doesNotHaveDuplicates()
          .satisfiesExactly(
              label -> assertThat(label).contains("1a").hasSizeLessThan(14),
              label -> assertThat(label).contains("1b").hasSizeLessThan(14),
              label -> assertThat(label).contains("us").hasSizeLessThan(14));
      browser.screenshot("similar-names");
    }
  }

  @Test
  void itOpensUnderAHostNameThatTheMemberDoesNotKnow() {
    try (var cluster = quick(1).start()) {
      browser.open(cluster.leader().endpoint().replace("127.0.0.1", Browser.HOST) + "/ui");
      browser.awaitText("#verdict", "Healthy");

      Users.apply(core(cluster.leader()), Users.rootAndApp());
      browser.awaitText("#sign-in", "not encrypted");
      browser.type("app" + TAB + Users.passwordOf("app") + ENTER);
      browser.awaitText("#refusal", "--cors");
    }
  }

  @Test
  void namesStayTextAndFitANarrowScreen() throws IOException {
    String markup = "</td><script>alert(1)</script><marquee>&amp;\"'";
    String endless = "\u202E" + "W".repeat(200);
    try (var cluster = Inside.empty(quick(3))) {
      found(cluster, List.of(markup, endless, "zürich 東京"));
      Json json = new Json(cluster.member(0).endpoint());
      String id = Long.toUnsignedString(cluster.member(0).id());
      browser.open(json.endpoint() + "/ui");
      browser.awaitText("#members th", markup);
      browser.awaitText("#members th", "\\u{202e}WWW");

      json.post("/v3/cluster/member/promote", "{'ID':'%s'}".formatted(id));
      json.post(
          "/v3/maintenance/alarm",
          "{'action':'ACTIVATE','alarm':'NOSPACE','memberID':'%s'}".formatted(id));
      browser.awaitText("#calls li", "Promote " + markup);
      browser.awaitText("#verdict", "writes are refused", markup + " raised NOSPACE");
      browser.awaitText("#events li", markup + " raised NOSPACE");
      assertThat(browser.evaluate("document.querySelector('body script, marquee')").isJsonNull())
          .isTrue();

      for (int width : List.of(1100, 720, 340)) {
        browser.screen(width, "dark");
        browser.screenshot("names-" + width);
        assertThat(browser.evaluate("document.documentElement.scrollWidth").getAsInt())
            .isEqualTo(width);
      }
    }
  }

  @Test
  void itCountsMachinesAndTopicsAndShowsNoIdOrError() throws IOException {
    String secret = "<marquee>secret\033[2J\u202E";
    try (var cluster = quick(1).machines(new Notebook()).start()) {
      var notebooks = new Notebooks(cluster);
      notebooks.submit(secret, "publish a", "publish b", "tomorrow read", "soon fail " + secret);
      notebooks.subscribe("audit");

      browser.open(cluster.member(0).endpoint() + "/ui");
      browser.awaitText("#machines tr", "notebook", "version 1", "1 timer", "1 kept", "of 256 MiB");
      browser.awaitText("#topics tr", "news", "2 events", "of 64 MiB");
      assertThat(new Json(cluster.member(0).endpoint()).get("/ui/feed").text())
          .doesNotContain("secret");
      for (int width : List.of(1100, 780, 340)) {
        browser.screen(width, "light");
        browser.screenshot("machines-" + width);
        assertThat(browser.evaluate("document.documentElement.scrollWidth").getAsInt())
            .isEqualTo(width);
      }

      Cli.witan("machine retire notebook --delete-data").at(cluster.member(0).endpoint()).ok();
      browser.awaitText("#machines tr", "notebook", "Retired");
      assertThat(browser.texts("#topics-title")).isEmpty();
    }
  }

  private static void found(TestCluster cluster, List<String> names) {
    var founders = Maps.toMap(names, name -> Inside.stranger(cluster));
    String list =
        Joiner.on(',')
            .withKeyValueSeparator('=')
            .join(Maps.transformValues(founders, TestMember::peerUrl));
    founders.forEach(
        (name, member) -> member.restartWith(Map.of("name", name, "initial-cluster", list)));
    cluster.leader();
  }

  private static void awaitSignIn(TestMember member) {
    browser.awaitText("#sign-in", "Auth is on");
    assertThat(browser.evaluate("document.documentElement.outerHTML").getAsString())
        .doesNotContain(member.name(), Long.toHexString(member.id()), "Healthy");
  }
}
