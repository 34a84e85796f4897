package dev.witan.edge;

import dev.witan.member.LocalMember;
import dev.witan.member.MemberErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.Optional;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Bounds the open streams, and ends them from outside: when the member stops, the client goes, or a
 * needed leader does.
 */
final class OpenStreams {
  private static final int LEADERLESS_CHECKS = 3;

  private final LocalMember member;
  private final Duration electionTimeout;
  final Budget budget;
  private final SharedKillSwitch all = KillSwitches.shared("edge");

  OpenStreams(LocalMember member, Duration electionTimeout, long limit) {
    budget = new Budget(limit);
    this.member = member;
    this.electionTimeout = electionTimeout;
  }

  /**
   * Room for one stream. It is taken when the stream runs, which one that is dropped never does.
   */
  final class Place {
    private final long bytes;
    private volatile boolean taken;

    private Place(long bytes) {
      this.bytes = bytes;
    }

    /** Fails the requests before the first, if there is no room. */
    <Q> Source<Q, ?> before(Source<Q, ?> requests) {
      var refusal = KillSwitches.<Q>single();
      return requests.viaMat(
          refusal,
          (unused, gate) -> {
            Optional<RpcError> full = reserve(bytes);
            taken = full.isEmpty();
            full.ifPresent(error -> gate.abort(new RpcException(error)));
            return gate;
          });
    }

    void leave() {
      if (taken) release(bytes);
    }
  }

  Place place(long bytes) {
    return new Place(bytes);
  }

  Optional<RpcError> reserve(long bytes) {
    return budget.tryTake(bytes, budget.limit)
        ? Optional.empty()
        : Optional.of(LimitErrors.streams(budget.limit));
  }

  void release(long bytes) {
    budget.giveBack(bytes);
  }

  <T> Source<T, ?> guard(Source<T, ?> stream, HttpCall call) {
    Source<T, ?> watched =
        call.needsLeader()
            ? stream.merge(lossOfLeader().<T>map(error -> Result.<T>failed(error).orThrow()), true)
            : stream;
    return call.whileWanted(watched.via(all.flow()));
  }

  /** Clients then resume at another member. */
  void endAll() {
    all.abort(new RpcException(MemberErrors.STOPPED));
  }

  /** Gives the error once there has been no leader for some election timeouts. */
  Source<RpcError, ?> lossOfLeader() {
    return Source.tick(electionTimeout, electionTimeout, true)
        .scan(0, (checks, tick) -> member.status().leader() == 0 ? checks + 1 : 0)
        .filter(checks -> checks >= LEADERLESS_CHECKS)
        .map(checks -> EdgeErrors.NO_LEADER);
  }
}
