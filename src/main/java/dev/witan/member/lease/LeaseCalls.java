package dev.witan.member.lease;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.MemberErrors;
import dev.witan.member.replica.Replica;
import dev.witan.store.auth.AccessErrors;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.LeaderReply;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.peer.LeaseIds;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.LeaseRenewals;
import dev.witan.wire.store.LeaseTtls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * The caller's side of leases: renewals share an entry, and the time left is the leader's to tell.
 */
public final class LeaseCalls {
  private record Renewal(long id, Caller caller, Call<LeaseKeepAliveResponse> call) {}

  private final Consumer<Runnable> answers;
  private final List<Renewal> renewals = new ArrayList<>();

  /** Renewals whose deadline comes before that of the entry which they share. */
  private final List<Call<LeaseKeepAliveResponse>> impatient = new ArrayList<>();

  LeaseCalls(Consumer<Runnable> answers) {
    this.answers = answers;
  }

  public void renew(long id, Caller caller, Call<LeaseKeepAliveResponse> call) {
    renewals.add(new Renewal(id, caller, call));
  }

  public static void askTimeLeft(Replica<?, ?> replica, long id, Call<Optional<Duration>> call) {
    replica.askLeader(
        LeaderCall.newBuilder().setLease(id).build(),
        call,
        reply ->
            reply.getLeaseMillis() < 0
                ? Optional.empty()
                : Optional.of(Duration.ofMillis(reply.getLeaseMillis())));
  }

  public static void askDeadlines(Replica<?, ?> replica, LeaseIds ids, Call<LeaseDeadlines> call) {
    replica.askLeader(
        LeaderCall.newBuilder().setLeaseDeadlines(ids).build(),
        call,
        LeaderReply::getLeaseDeadlines);
  }

  void flush(BiConsumer<ByteString, Call<Answer>> write) {
    if (renewals.isEmpty()) return;
    List<Renewal> batch = List.copyOf(renewals);
    renewals.clear();
    // The latest deadline, so that one impatient caller cannot fail the others' renewals.
    long deadline =
        batch.stream().mapToLong(renewal -> renewal.call().deadline()).max().orElseThrow();
    for (Renewal renewal : batch) {
      if (renewal.call().deadline() < deadline) impatient.add(renewal.call());
    }
    var shared = new Call<Answer>(deadline, new CompletableFuture<>());
    var unused =
        shared.answer().thenAccept(result -> answerAll(batch, result.map(Answer::toMessage)));
    var ids =
        LeaseRenewals.newBuilder()
            .addAllIds(Lists.transform(batch, Renewal::id))
            .addAllCallers(Lists.transform(batch, Renewal::caller));
    write.accept(Command.newBuilder().setLeaseRenewals(ids).build().toByteString(), shared);
  }

  void expire(long now) {
    for (Call<LeaseKeepAliveResponse> call : impatient) {
      if (call.deadline() <= now) answers.accept(call.fail(MemberErrors.TIMED_OUT));
    }
    impatient.removeIf(call -> call.deadline() <= now || call.answer().isDone());
  }

  private static void answerAll(List<Renewal> batch, Result<Message> result) {
    for (int i = 0; i < batch.size(); i++) {
      int position = i;
      Renewal renewal = batch.get(i);
      renewal
          .call()
          .end(result.flatMap(ttls -> response(renewal.id(), (LeaseTtls) ttls, position)))
          .run();
    }
  }

  private static Result<LeaseKeepAliveResponse> response(long id, LeaseTtls ttls, int position) {
    if (ttls.getTtls(position) < 0) return Result.failed(AccessErrors.PERMISSION_DENIED);
    return Result.ok(
        LeaseKeepAliveResponse.newBuilder()
            .setHeader(ResponseHeader.newBuilder().setRevision(ttls.getRevision()))
            .setID(id)
            .setTTL(ttls.getTtls(position))
            .build());
  }
}
