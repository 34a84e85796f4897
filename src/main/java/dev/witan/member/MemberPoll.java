package dev.witan.member;

import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.observe.PollResult;
import dev.witan.member.observe.RecentEvents;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Lane;
import dev.witan.raft.Raft;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.FollowerEvent;
import dev.witan.wire.peer.MembersQuery;
import dev.witan.wire.peer.Vitals;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Asks every member how it is. The questions go over the connections that Raft keeps, so they cost
 * no handshake, and an answer shows that Raft's own way to that member is open.
 */
final class MemberPoll {
  private static final long PATIENCE_MILLIS = 1000;

  private final Map<Long, CompletableFuture<Envelope>> awaited = new ConcurrentHashMap<>();

  /** Completes on a caller's thread, once all have answered or had their time. */
  CompletionStage<PollResult> take(
      ActorRef<MemberProtocol.Command> actor, Transport transport, MemberState shared) {
    MemberStatus own = shared.status;
    var answers = new HashMap<Long, CompletableFuture<Envelope>>();
    // Through the mailbox like the others, so that a member which is stuck does not pass for well.
    Predicate<Envelope> toSelf =
        query -> {
          actor.tell(
              new Internal.FromPeer(
                  List.of(query), (reply, lane) -> heard(reply), new CompletableFuture<>()));
          return true;
        };
    answers.put(own.id(), ask(own.id(), own.id(), toSelf));
    for (Peer peer : own.configuration().getMembersList()) {
      answers.computeIfAbsent(
          peer.getId(), id -> ask(own.id(), id, query -> transport.send(query, Lane.CONTROL)));
    }
    return CompletableFuture.allOf(answers.values().toArray(CompletableFuture<?>[]::new))
        .thenApplyAsync(
            done -> poll(own, genuine(own, answers), shared.recentEvents), shared.callers);
  }

  void heard(Envelope reply) {
    CompletableFuture<Envelope> answer = awaited.get(reply.getFrom());
    if (answer != null) answer.complete(reply);
  }

  /** Adds to Raft's answer what Raft does not know, if that was asked for. */
  static Envelope withVitals(Envelope query, Envelope answer, Raft raft, MemberState shared) {
    if (!query.getMembersQuery().getVitals()) return answer;
    Member.Progress progress = shared.progress;
    Quota.Use nearest = shared.quota.nearest(progress.view());
    var vitals =
        Vitals.newBuilder()
            .setApplied(progress.index())
            .setStoreBytes(progress.view().bytes())
            .setCountedBytes(nearest.counted())
            .setQuotaBytes(nearest.limit())
            .setHeapBound(nearest.heapBound())
            .addAllUnheard(raft.unheardMembers())
            .addAllCalls(shared.recentEvents.calls())
            .addAllFollowerEvents(shared.recentEvents.followerEvents())
            .setStalledMillis(shared.stalledMillis());
    return answer.toBuilder()
        .setMembersReply(answer.getMembersReply().toBuilder().setVitals(vitals))
        .build();
  }

  private static PollResult poll(
      MemberStatus own, Map<Long, PollResult.Answer> answers, RecentEvents recentEvents) {
    Stream<FollowerEvent> told =
        answers.entrySet().stream()
            .filter(member -> member.getKey() != own.id())
            .flatMap(
                member -> member.getValue().reply().getVitals().getFollowerEventsList().stream());
    return new PollResult(own, answers, recentEvents.eventsWith(told));
  }

  /** Gives an empty envelope for no answer. */
  private CompletableFuture<Envelope> ask(long self, long member, Predicate<Envelope> send) {
    var answer = new CompletableFuture<Envelope>();
    CompletableFuture<Envelope> earlier = awaited.putIfAbsent(member, answer);
    if (earlier != null) return earlier;
    var query =
        Envelope.newBuilder()
            .setFrom(self)
            .setTo(member)
            .setMembersQuery(MembersQuery.newBuilder().setVitals(true));
    if (!send.test(query.build())) answer.complete(Envelope.getDefaultInstance());
    return answer
        .completeOnTimeout(Envelope.getDefaultInstance(), PATIENCE_MILLIS, TimeUnit.MILLISECONDS)
        .whenComplete((reply, never) -> awaited.remove(member));
  }

  /** Anyone answers this question, even a wiped disk or another cluster at a member's address. */
  private static Map<Long, PollResult.Answer> genuine(
      MemberStatus own, Map<Long, CompletableFuture<Envelope>> answers) {
    Configuration configuration = own.configuration();
    var genuine = new HashMap<Long, PollResult.Answer>();
    answers.forEach(
        (id, answer) -> {
          Envelope reply = answer.join();
          long disk = Configurations.find(configuration, id).map(Peer::getIncarnation).orElse(0L);
          if (reply.hasMembersReply()
              && agree(disk, reply.getFromIncarnation())
              && agree(configuration.getClusterId(), reply.getClusterId()))
            genuine.put(id, new PollResult.Answer(reply.getTerm(), reply.getMembersReply()));
        });
    return Map.copyOf(genuine);
  }

  /** 0 stands for what is not known yet. */
  private static boolean agree(long one, long other) {
    return one == 0 || other == 0 || one == other;
  }
}
