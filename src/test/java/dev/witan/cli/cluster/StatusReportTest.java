package dev.witan.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.shell.Words;
import dev.witan.health.Diagnosis;
import dev.witan.health.Evidence.Leader;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.ListMachinesResponse;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatusReportTest {
  private static final long COMMIT = 100;
  private static final ListMachinesResponse NO_MACHINES = ListMachinesResponse.getDefaultInstance();

  /** A letter for each member, as {@link #survey} reads them. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          u     | true  | HEALTHY   | 0 | With one voter, it can take no failure.
          uu    | true  | HEALTHY   | 0 | One more failure may stop the cluster.
          uuuu  | true  | HEALTHY   | 1 | The cluster can take 1 more failure.
          uuuuu | true  | HEALTHY   | 2 | The cluster can take 2 more failures.
          uuuux | true  | DEGRADED  | 1 | m5 is unreachable from here (no answer).
          uuc   | true  | DEGRADED  | 0 | m3 is cut off from the leader,
          uub   | true  | DEGRADED  | 1 | m3 is behind.
          uuxl  | true  | DEGRADED  | 0 | One more failure
          uxx   | true  | DEGRADED  | 0 | A quorum works, so some run that are unreachable from here.
          ccx   | false | NO_LEADER | 0 | Of 3 voters, 2 answer, which is enough to elect one.
          uxxl  | false | NO_QUORUM | 0 | Of 3 voters, 1 answers here, and 2 must.
          bcxxx | false | NO_QUORUM | 0 | start m2, which is furthest ahead here, with --force-new
          uus   | true  | DEGRADED  | 0 | m3 has applied nothing for 3 s while committed entries wait. Take a thread dump
          suu   | true  | STALLED   | 0 | a state machine's apply must not block.
          uuq   | true  | NEAR_QUOTA | 1 | raise --quota-backend-bytes.
          uuo   | true  | HEALTHY   | 1 | Healthy: m1 leads
          ocxxx | false | NO_QUORUM | 0 | is not known. These did not tell where their logs end: m1.
          oxx   | false | NO_QUORUM | 0 | start m1, which is furthest ahead here,
          """)
  void theVerdictCountsOnlyVotersThatAreSeenToWork(
      String members, boolean quorate, Diagnosis.Condition condition, int spare, String words) {
    ClusterSurvey survey = survey(members, quorate);
    assertThat(survey.diagnosis().condition()).isEqualTo(condition);
    assertThat(survey.diagnosis().spare()).isEqualTo(spare);
    assertThat(survey.diagnosis().leader()).isEqualTo(quorate ? 1 : 0);
    assertThat(new StatusReport(survey, NO_MACHINES).text()).contains(words);
  }

  @Test
  void aNameStaysText() {
    var member = ClusterMember.newBuilder().setId(1).setName("a\033[2J\n%s").build();
    var survey =
        new ClusterSurvey(
            1,
            new MemberTable(List.of(member)),
            Set.of(),
            Map.of(),
            Map.of(1L, "gone"),
            new Leader(0, 0),
            0);
    assertThat(new StatusReport(survey, NO_MACHINES).text())
        .contains("a\\u001b[2J\\n%s")
        .doesNotContain("\033");
  }

  @ParameterizedTest
  @CsvSource({"0, 0 B", "1023, 1023 B", "1536, 1.5 KiB", "52428800, 50 MiB", "2147483648, 2.0 GiB"})
  void aSizeHasAUnit(long bytes, String words) {
    assertThat(Words.bytes(bytes)).isEqualTo(words);
  }

  /**
   * Voters that are up, behind, cut off, stalled, near their quota, of an old release or silent
   * (x), and learners (l). They follow the first.
   */
  private static ClusterSurvey survey(String letters, boolean quorate) {
    var statuses = new HashMap<Long, StatusResponse>();
    var silences = new HashMap<Long, String>();
    var members = new ArrayList<ClusterMember>();
    for (long id = 1; id <= letters.length(); id++) {
      char letter = letters.charAt((int) id - 1);
      var role = letter == 'l' ? ClusterMember.Role.learner : ClusterMember.Role.voter;
      members.add(ClusterMember.newBuilder().setId(id).setName("m" + id).setRole(role).build());
      long index = letter == 'b' ? COMMIT - 1 : COMMIT;
      var status =
          StatusResponse.newBuilder()
              .setLeader(letter == 'c' ? 0 : 1)
              .setRaftIndex(index)
              .setRaftAppliedIndex(index)
              .setWitanVersion("1")
              .setDbSizeQuota(100);
      if (letter != 'o')
        status
            .getWitanStatusBuilder()
            .setLastLogIndex(index)
            .setStalledMillis(letter == 's' ? 3000 : 0)
            .setCountedBytes(letter == 'q' ? 81 : 80);
      if (letter == 'x') silences.put(id, "no answer");
      else statuses.put(id, status.build());
    }
    return new ClusterSurvey(
        1,
        new MemberTable(members),
        statuses.keySet(),
        statuses,
        silences,
        new Leader(quorate ? 1 : 0, 0),
        COMMIT);
  }
}
