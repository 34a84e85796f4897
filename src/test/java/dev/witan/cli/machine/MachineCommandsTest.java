package dev.witan.cli.machine;

import static dev.witan.testkit.Inside.quick;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.witan.api.Machine;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Json;
import dev.witan.support.Notebook;
import dev.witan.support.Notebooks;
import dev.witan.support.Waits;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands, and the machines' part of the others, on real members. */
@Tag("slow")
class MachineCommandsTest {
  private static final String HOSTILE = "<b>%s\033[2J\n\u202e'";
  private static final String ESCAPED = "<b>%s\\u001b[2J\\n\\u202e'";

  @AutoClose private TestCluster cluster;
  private Notebooks notebooks;

  @Test
  void anOperatorSeesWhatATypeHoldsInEveryPlace(@TempDir Path directory) {
    start(1);
    var json = new Json(cluster.leader().endpoint());
    json.post("/v3/lease/grant", "{'ID':255,'TTL':600}");
    notebooks.submit("ada", "write " + HOSTILE, "page a", "page b", "tomorrow read", "monitor 255");
    notebooks.submit("ada", "publish a", "publish b", "publish c", "soon fail");
    notebooks.subscribe("audit");
    notebooks.acknowledge("audit", 1);
    notebooks.awaitKeptFailures(1);

    String stored = "notebook +entity type +1 +1 +[\\d.]+ K?i?B of 256 MiB +1 +1";
    assertThat(witan("machine list").ok())
        .containsPattern(stored + " +[\\d.,]+/s +1\n")
        .containsPattern("news +3 +\\d+ B of 64 MiB +4 +1\n")
        .containsPattern("news +audit +1 +2\n")
        .contains("The log's time is ");
    assertThat(witan("status").ok()).containsPattern(stored).contains("notebook keeps 1 failure.");
    JsonObject live = first(witan("status --json").json(Exit.OK), "machines");
    assertThat(live.get("commands").getAsInt()).isEqualTo(10);

    assertThat(witan("machine inspect notebook ada").ok())
        .contains(ESCAPED)
        .containsPattern("pages +2\n")
        .containsPattern("tomorrow +\\S+Z +read\n")
        .containsPattern("ff +write ended\n");
    String value =
        first(witan("machine inspect notebook ada --json").json(Exit.OK), "values")
            .get("value")
            .getAsString();
    assertThat(Base64.getDecoder().decode(value)).asString(UTF_8).isEqualTo(HOSTILE);
    witan("machine inspect notebook bo").fails(Exit.FOUND_FAULTS, "notebook has no entity \"bo\"");
    witan("machine inspect notbook").fails(Exit.USAGE, "The machines are notebook.");

    assertThat(json.get("/metrics").text())
        .contains(
            "witan_machine_entities{machine=\"notebook\"} 1.0",
            "witan_machine_commands_total{machine=\"notebook\"} 10.0",
            "witan_machine_failed_commands_total{machine=\"notebook\"} 1.0",
            "witan_topic_unacknowledged_events{topic=\"news\"} 2.0",
            "\nwitan_log_time_lag_seconds ");
    Json.Reply feed = json.get("/ui/feed");
    assertThat(feed.get("machines.0.kept")).isEqualTo("1");
    assertThat(feed.get("topics.0.lag")).isEqualTo("2");

    String backup = directory.resolve("backup.db").toString();
    witan("snapshot save", backup).ok();
    assertThat(Cli.witan("snapshot status", backup).ok()).containsPattern(stored + "\n");
    JsonObject saved = first(Cli.witan("snapshot status --json", backup).json(Exit.OK), "machines");
    assertThat(live.asMap()).containsAllEntriesOf(saved.asMap());
    assertThat(saved.keySet()).contains("kept_failures").doesNotContain("commands");

    witan("machine unsubscribe news audi").fails(Exit.USAGE, "The subscribers are audit.");
    assertThat(witan("machine unsubscribe news audit").ok()).contains("It had 2 events left");
    assertThat(witan("machine list").ok()).doesNotContain("audit");

    long earliest = System.currentTimeMillis();
    assertThat(witan("machine set-clock --json").json(Exit.OK).get("time_millis").getAsLong())
        .isGreaterThanOrEqualTo(earliest);
  }

  @Test
  void keptFailuresAreShownAsTextAndRetriedOrDiscarded() {
    start(1);
    notebooks.submit(HOSTILE, "soon fail " + HOSTILE);
    notebooks.awaitKeptFailures(1);
    notebooks.submit("bo", "tell fail again");
    notebooks.awaitKeptFailures(2);
    List<String> numbers =
        witan("machine inspect notebook --json")
            .json(Exit.OK)
            .getAsJsonArray("failures")
            .asList()
            .stream()
            .map(failure -> failure.getAsJsonObject().get("number").getAsString())
            .toList();

    assertThat(witan("machine inspect notebook").ok())
        .contains(
            "notebook " + ESCAPED,
            "the timer soon",
            "IllegalStateException: " + ESCAPED,
            "again (at Notebook.java:",
            "a message from notebook bo")
        .doesNotContain("\033", "\u202e");
    witan("machine discard notebook").fails(Exit.USAGE, "either the failures' numbers or --all");
    witan("machine discard notebook 1 --all").fails(Exit.USAGE, "either");
    witan("machine discard notebook", numbers.get(0), "x").fails(Exit.USAGE, "Invalid value \"x\"");

    notebooks.submit("bo", "write mended");
    assertThat(witan("machine retry notebook --all").exits(Exit.FOUND_FAULTS).out())
        .contains(numbers.get(0) + ": failed again", ESCAPED, numbers.get(1) + ": retried");
    assertThat(notebooks.submit("bo", "read")).isEqualTo("ran again");

    assertThat(
            witan("machine discard notebook", numbers.get(1), numbers.get(0))
                .exits(Exit.FOUND_FAULTS)
                .out())
        .contains(numbers.get(1) + ": not found", numbers.get(0) + ": discarded");
    assertThat(witan("machine retry notebook --all").ok()).contains("keeps no failures");
  }

  @Test
  void longListsComeInPagesAndAllMeansEveryPage() {
    start(1);
    IntStream.rangeClosed(100, 200)
        .mapToObj(i -> cluster.client().entity(new Notebook(), i + "\t").submit("soon fail"))
        .toList()
        .forEach(reply -> Waits.get(reply).orThrow());
    notebooks.awaitKeptFailures(101);

    Cli page = witan("machine inspect notebook").exits(Exit.OK);
    assertThat(page.err()).contains("--after-id=$'199\\t'\n");
    String next = page.err().replaceFirst("(?s).*(--after-failure=\\d+).*", "$1");
    JsonObject rest =
        witan("machine inspect notebook --json", "--after-id=199\t", next).json(Exit.OK);
    assertThat(rest.get("ids").toString()).isEqualTo("[\"200\\t\"]");
    assertThat(rest.getAsJsonArray("failures")).hasSize(1);

    assertThat(
            witan("machine discard notebook --all --json").json(Exit.OK).getAsJsonArray("failures"))
        .hasSize(101);
    notebooks.awaitKeptFailures(0);
  }

  @Test
  void retiringNeedsItsFlagAndWaitsUntilEveryMemberCanStartWithoutTheCode() {
    start(3);
    notebooks.submit("ada", "write hello");
    TestMember down = cluster.followers().get(0);
    down.crash();

    witan("machine retire notebook")
        .fails(
            Exit.USAGE, "Nothing changed", "entities (1, in ", "the topic news", "--delete-data");
    assertThat(notebooks.submit("ada", "read")).isEqualTo("hello");

    assertThat(
            witan("machine retire notebook --delete-data --wait 1ms")
                .exits(Exit.FOUND_FAULTS)
                .out())
        .contains("keep its code", down.name());
    assertThat(witan("machine list").ok())
        .contains("retired", "Keep the code of notebook until", down.name())
        .doesNotContain("news");
    Cli stopped = witan("machine retire notebook").awaitErr("Waiting");
    stopped.interrupt();
    stopped.exits(Exit.INTERRUPTED);

    Cli waiting =
        witan("machine retire notebook").awaitErr("for a snapshot at " + down.name() + ".");
    down.restart();
    assertThat(waiting.ok()).contains("Its code may now be removed");

    for (TestMember member : cluster.members()) member.restartWith(new Machine[0]);
    cluster.await("the name is forgotten", () -> witan("machine list").ok().contains("No machine"));
    cluster.await("all are up", () -> witan("status").status() == Exit.OK);
    assertThat(witan("status --json").ok()).doesNotContain("machines", "topics");
    assertThat(new Json(cluster.leader().endpoint()).get("/metrics").text())
        .doesNotContain("witan_machine_", "witan_topic_", "witan_log_time");
    witan("machine set-clock").fails(Exit.FAILED, "only while an entity type is in effect");
  }

  private void start(int size) {
    cluster = quick(size).machines(new Notebook()).start();
    notebooks = new Notebooks(cluster);
  }

  private Cli witan(String line, String... more) {
    return Cli.witan(line, more).at(cluster.leader().endpoint());
  }

  private static JsonObject first(JsonObject json, String list) {
    return json.getAsJsonArray(list).get(0).getAsJsonObject();
  }
}
