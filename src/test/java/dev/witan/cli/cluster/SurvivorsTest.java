package dev.witan.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.WitanStatus;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SurvivorsTest {
  @Test
  void aLongerLogBeatsAHigherCommitIndexAndALaterTermBeatsBoth() {
    assertThat(survivors(status(9, 2, 9), status(8, 2, 10)).furthestAhead()).contains("bo");
    assertThat(survivors(status(8, 3, 10), status(9, 2, 50)).furthestAhead()).contains("ada");
  }

  @Test
  void noneIsNamedWhileOneKeepsTheEndOfItsLogToItself() {
    var old = survivors(status(9, 2, 9), status(1, 0, 0).toBuilder().clearWitanStatus().build());
    var withoutLogin = new Survivors<>(List.of("ada", "bo"), Map.of("ada", status(9, 2, 9)));

    for (Survivors<String> survivors : List.of(old, withoutLogin)) {
      assertThat(survivors.furthestAhead()).isEmpty();
      assertThat(survivors.aheadOfBackup()).isEmpty();
      assertThat(survivors.unranked()).containsExactly("bo");
    }
  }

  @Test
  void aBackupGivesUpNoAppliedWriteForALongerLogAndThatLogIsNamed() {
    var survivors = survivors(status(9, 2, 9), status(8, 2, 10));
    assertThat(survivors.fullestBackup()).isEqualTo("ada");
    assertThat(survivors.aheadOfBackup()).contains("bo");

    assertThat(survivors(status(9, 2, 9), status(9, 2, 10)).fullestBackup()).isEqualTo("bo");
    assertThat(survivors(status(9, 2, 9), status(8, 2, 9)).aheadOfBackup()).isEmpty();
  }

  @Test
  void etcdIsRankedByItsCommitIndexSinceForcingItKeepsNoMore() {
    var etcd = StatusResponse.newBuilder();
    var survivors = survivors(etcd.setRaftIndex(8).build(), etcd.setRaftIndex(9).build());
    assertThat(survivors.furthestAhead()).contains("bo");
    assertThat(survivors.aheadOfBackup()).isEmpty();
  }

  private static Survivors<String> survivors(StatusResponse ada, StatusResponse bo) {
    return new Survivors<>(List.of("ada", "bo"), Map.of("ada", ada, "bo", bo));
  }

  private static StatusResponse status(long applied, long lastTerm, long lastIndex) {
    return StatusResponse.newBuilder()
        .setWitanVersion("1")
        .setRaftIndex(applied)
        .setRaftAppliedIndex(applied)
        .setWitanStatus(
            WitanStatus.newBuilder().setLastLogTerm(lastTerm).setLastLogIndex(lastIndex))
        .build();
  }
}
