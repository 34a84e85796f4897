package dev.witan.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import org.junit.jupiter.api.Test;

class EmbeddedLeaveTest {
  private final LeaveTargets leavers = new LeaveTargets();

  @Test
  void aRetryKeepsItsTargetThoughTheMemberHasRejoinedUnderANewId() {
    assertThat(leave("first", 1)).isEqualTo(new MembershipChange.LeaveById(1, true));

    assertThat(leave("first", 2)).isEqualTo(new MembershipChange.LeaveById(1, true));
    assertThat(leave("second", 2)).isEqualTo(new MembershipChange.LeaveById(2, true));
  }

  private MembershipChange leave(String requestId, long presentId) {
    var leave = MembershipRequest.of(new MembershipChange.Leave(true)).withRequestId(requestId);
    return leavers.aim(leave, presentId).change();
  }
}
