package dev.witan.cli.machine;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Scripted;
import dev.witan.store.machine.SubscriberLag;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.TopicSummary;
import io.grpc.Status;
import java.io.IOException;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MachineReportTest {
  @Test
  void membersThatNeedAnEarlierVersionAreNamedAsText() {
    var listing = ListMachinesResponse.newBuilder().setTimeMillis(90_000);
    listing
        .addMachinesBuilder()
        .setName("account")
        .setKind(MachineSummary.Kind.ENTITY_TYPE)
        .setVersion(2)
        .addAwaitedMembers("m\033[2J");
    listing
        .addMachinesBuilder()
        .setName("counter")
        .setKind(MachineSummary.Kind.STATE_MACHINE)
        .setVersion(1)
        .setBytes(8)
        .setCommandsPerSecond(1234.5);

    assertThat(new MachineReport(listing.build()).text(Instant.EPOCH))
        .containsPattern("counter +state machine +1 +- +8 B +- +- +1,235/s +0\n")
        .contains(
            "Keep the code of account before version 2 until these members have saved a snapshot: m\\u001b[2J.",
            "90 s ahead of the clock here");
  }

  /** After a restore, the topic holds the offsets from 5 to 7, and from 1000 up to the next. */
  @ParameterizedTest
  @CsvSource({
    "1000, 4, 3",
    "1000, 7, 0",
    "1002, 4, 5",
    "1002, 6, 3",
    "1002, 1000, 1",
    "1002, 1001, 0"
  })
  void aJumpInOffsetsIsNoLag(long next, long acknowledged, long lag) {
    var topic =
        TopicSummary.newBuilder().setFirstOffset(5).setNextOffset(next).setEvents(3 + next - 1000);
    topic.addSubscribersBuilder().setAcknowledged(acknowledged);

    assertThat(SubscriberLag.ofSlowest(topic.build())).isEqualTo(lag);
  }

  @Test
  void aMemberThatLacksTheCallStillHasAStatus() throws IOException {
    var header = ResponseHeader.newBuilder().setClusterId(1).setMemberId(1).setRaftTerm(1).build();
    var members = MemberListResponse.newBuilder().setHeader(header);
    members.addMembersBuilder().setID(1).setName("old");
    Map<String, Object> answers =
        Map.of(
            "MemberList", members.build(),
            "Status",
                StatusResponse.newBuilder().setHeader(header).setLeader(1).setRaftTerm(1).build());

    try (var old =
        new Scripted((method, request) -> answers.getOrDefault(method, Status.UNIMPLEMENTED))) {
      Cli status = witan("status").at(old.endpoint());
      assertThat(status.ok()).contains("Healthy: old leads").doesNotContain("MACHINE");
      assertThat(status.err()).isEmpty();
      witan("machine list")
          .at(old.endpoint())
          .fails(Exit.FAILED, "etcd, or an earlier release of Witan");
    }
  }
}
