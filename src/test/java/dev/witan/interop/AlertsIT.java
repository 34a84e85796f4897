package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Alert;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The alerts, in both forms that docs/monitoring.md gives. */
@Tag("interop")
class AlertsIT {
  @TempDir Path directory;
  private Path rules;
  private Path scenarios;

  @BeforeEach
  void makeTheRuleFileAsTheManualSays() throws IOException {
    rules = directory.resolve("witan-rules.yaml");
    Files.writeString(rules, run("sed", "1,/^spec:/d", Alert.RULES.toString()).orFail());
    scenarios = directory.resolve("scenarios.yaml");
    Files.copy(Path.of("src/test/resources/alert-scenarios.yaml"), scenarios);
  }

  @Test
  void everyAlertFiresWhenItShouldAndAtNoOtherTime() throws IOException {
    assertThat(run("promtool", "check", "rules", rules.toString()).orFail())
        .contains(Alert.all().size() + " rules found");
    assertThat(runScenarios().orFail()).contains("SUCCESS");
    for (Alert alert : Alert.all())
      assertThat(Files.readString(scenarios)).contains("alertname=\"" + alert.name() + "\"");
  }

  @Test
  void anAlertThatFiresTooSoonIsCaught() throws IOException {
    Files.writeString(rules, Files.readString(rules).replace("for: 1m", "for: 0m"));

    Program.Outcome outcome = runScenarios();

    assertThat(outcome.status()).isNotZero();
    assertThat(outcome.out() + outcome.err()).contains("WitanNoLeader");
  }

  @Test
  void onlyThoseWhoAskGetTheOperatorsResources() {
    assertThat(run("kubectl", "kustomize", "k8s/alerts").orFail())
        .contains("kind: PodMonitor", "kind: PrometheusRule", "- port: metrics");
    assertThat(run("kubectl", "kustomize", "k8s").orFail())
        .contains("name: metrics")
        .doesNotContain("monitoring.coreos.com");
  }

  private Program.Outcome runScenarios() {
    return run("promtool", "test", "rules", scenarios.toString());
  }

  private static Program.Outcome run(String... command) {
    return Program.run(new ProcessBuilder(command));
  }
}
