package dev.witan.member;

import com.google.protobuf.ByteString;
import dev.witan.member.apply.Applied;
import dev.witan.member.replica.Call;
import dev.witan.store.kv.Answer;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.peer.LeaseIds;
import dev.witan.wire.store.Caller;
import java.time.Duration;
import java.util.Optional;

/** A write or a read on its way from a caller's thread to the member actor. */
sealed interface QueuedCall {
  Call<?> call();

  record Write(ByteString command, Call<Answer> call) implements QueuedCall {}

  /** It waits for room, in which the index may grow by so many bytes. */
  record HeldWrite(ByteString command, long growth, Call<Answer> call) implements QueuedCall {}

  record Read(Call<Applied> call) implements QueuedCall {}

  record RenewLease(long id, Caller caller, Call<LeaseKeepAliveResponse> call)
      implements QueuedCall {}

  record AskTimeLeft(long id, Call<Optional<Duration>> call) implements QueuedCall {}

  record AskDeadlines(LeaseIds ids, Call<LeaseDeadlines> call) implements QueuedCall {}
}
