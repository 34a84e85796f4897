package dev.witan.client;

import static dev.witan.support.Waits.get;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.Outcome;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Test;

class EmbeddedLeaveTest {
  private final Leavers leavers = new Leavers();
  private final UndecidedMember member = new UndecidedMember();

  @Test
  void aRetryKeepsItsTargetThoughTheMemberHasRejoinedUnderANewId() {
    member.id = 1;
    assertThat(targetOfLeave("first")).isEqualTo(1);

    member.id = 2;
    assertThat(targetOfLeave("first")).isEqualTo(1);
    assertThat(targetOfLeave("second")).isEqualTo(2);
  }

  private long targetOfLeave(String requestId) {
    var leave = MembershipRequest.of(new MembershipChange.Leave(true)).withRequestId(requestId);
    return get(MembershipCalls.run(new Tries(member, null), leavers, leave)).memberId();
  }

  /** Tells its id, and ends every leave as {@code leader_gone}. */
  private static final class UndecidedMember implements Backend {
    long id;

    @Override
    @SuppressWarnings("unchecked")
    public <R extends Message> CompletionStage<R> call(
        Rpc<R> rpc, Message request, Duration timeout) {
      Message answer =
          request instanceof LeaveRequest leave
              ? Outcome.newBuilder()
                  .setOutcome(Outcome.Kind.leader_gone)
                  .setMemberId(leave.getMemberId())
                  .build()
              : StatusResponse.newBuilder()
                  .setHeader(ResponseHeader.newBuilder().setMemberId(id))
                  .build();
      return completedFuture((R) answer);
    }

    @Override
    public <R extends Message> Source<R, ?> stream(
        Rpc<R> rpc, Source<? extends Message, ?> requests) {
      return Source.empty();
    }

    @Override
    public boolean failsOver() {
      return false;
    }

    @Override
    public boolean logsIn() {
      return false;
    }

    @Override
    public Duration timeout() {
      return Duration.ofSeconds(5);
    }
  }
}
