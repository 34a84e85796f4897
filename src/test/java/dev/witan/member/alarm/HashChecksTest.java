package dev.witan.member.alarm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.member.alarm.HashChecks.Verdict;
import dev.witan.wire.store.HashReport;
import org.junit.jupiter.api.Test;

class HashChecksTest {
  private static final long SELF = 1;
  private final HashChecks checks = new HashChecks();

  /** The hashes are those of members 1, 2 and so on, of three. */
  private Verdict run(long check, int... hashes) {
    Verdict verdict = checks.begin(check, SELF);
    for (int i = 0; i < hashes.length; i++) {
      assertThat(verdict).isEqualTo(Verdict.NONE);
      verdict =
          checks.report(
              HashReport.newBuilder().setCheck(check).setMember(i + 1L).setHash(hashes[i]).build(),
              SELF,
              3);
    }
    return verdict;
  }

  @Test
  void onlyAMemberOutsideTheMajorityIsBlamed() {
    assertThat(run(1, 5, 5, 5)).isEqualTo(Verdict.NONE);
    assertThat(run(2, 5, 6, 5)).isEqualTo(Verdict.NONE);
    assertThat(run(3, 6, 5, 5)).isEqualTo(Verdict.OUTVOTED);
    assertThat(run(4, 5, 6, 7)).isEqualTo(Verdict.DISPUTED);
  }

  @Test
  void anOverdueCheckIsJudgedByTheHashesThatCame() {
    run(1, 5);
    run(2, 5, 6);
    run(3);
    assertThat(checks.close(1, SELF)).isEqualTo(Verdict.NONE);
    assertThat(checks.close(2, SELF)).isEqualTo(Verdict.DISPUTED);
    assertThat(checks.close(3, SELF)).isEqualTo(Verdict.NONE);
  }

  @Test
  void aFullCheckSettlesWhatAnEarlierOneLeftInDoubt() {
    run(1, 5, 6);
    run(2, 5, 6, 5);
    assertThat(checks.close(1, SELF)).isEqualTo(Verdict.NONE);
  }

  @Test
  void frequentChecksReachAVerdictWhileAMemberIsDown() {
    for (int check = 0; check < HashChecks.MAX_OPEN; check++) run(check, 5, 6);
    assertThat(run(HashChecks.MAX_OPEN)).isEqualTo(Verdict.DISPUTED);
  }
}
