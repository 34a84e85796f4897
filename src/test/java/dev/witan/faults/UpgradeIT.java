package dev.witan.faults;

import dev.witan.released.ReleasedJar;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Needs git, Maven and the project's history, from which it builds the last release. */
@Tag("interop")
class UpgradeIT {
  @Test
  void theReleaseIsUpgradedOneMemberAtATimeUnderLoadWithNoLossAndNoAlarm() throws IOException {
    var verdict = FaultRun.upgrade(ReleasedJar.path(), Long.getLong("faults.seed", 1));

    if (!verdict.findings().isEmpty()) throw new AssertionError(verdict.text());
  }
}
