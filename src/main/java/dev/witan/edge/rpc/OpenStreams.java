package dev.witan.edge.rpc;

import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberErrors;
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
public final class OpenStreams {
  private static final int LEADERLESS_CHECKS = 3;

  private final LocalMember member;
  private final Duration electionTimeout;
  public final Budget budget;
  private final SharedKillSwitch all = KillSwitches.shared("edge");

  public OpenStreams(LocalMember member, Duration electionTimeout, long limit) {
    budget = new Budget(limit);
    this.member = member;
    this.electionTimeout = electionTimeout;
  }

  /**
   * Room for one stream. It is taken when the stream runs, which one that is dropped never does.
   */
  final class Slot {
    private final ClientConnection connection;
    private final long bytes;
    private final boolean renewsLeases;
    private volatile boolean taken;

    private Slot(ClientConnection connection, long bytes, boolean renewsLeases) {
      this.connection = connection;
      this.renewsLeases = renewsLeases;
      this.bytes = bytes;
    }

    /** Fails the requests before the first, if there is no room. */
    <Q> Source<Q, ?> before(Source<Q, ?> requests) {
      var refusal = KillSwitches.<Q>single();
      return requests.viaMat(
          refusal,
          (unused, killSwitch) -> {
            Optional<RpcError> full = reserve(connection, bytes, renewsLeases);
            taken = full.isEmpty();
            full.ifPresent(error -> killSwitch.abort(new RpcException(error)));
            return killSwitch;
          });
    }

    void release() {
      if (taken) connection.streams.giveBack(bytes);
    }
  }

  Slot slot(ClientConnection connection, long bytes, boolean renewsLeases) {
    return new Slot(connection, bytes, renewsLeases);
  }

  /** The last eighth is kept for the streams that renew leases. */
  public Optional<RpcError> reserve(ClientConnection connection, long bytes, boolean renewsLeases) {
    return connection.streams.tryTake(bytes, renewsLeases ? budget.limit : budget.limit / 8 * 7)
        ? Optional.empty()
        : Optional.of(LimitErrors.streams(budget.limit));
  }

  <T> Source<T, ?> guard(Source<T, ?> stream, HttpCall call) {
    Source<T, ?> watched =
        call.needsLeader()
            ? stream.merge(lossOfLeader().<T>map(error -> Result.<T>failed(error).orThrow()), true)
            : stream;
    return call.whileWanted(watched.via(all.flow()));
  }

  /** Clients then resume at another member. */
  public void endAll() {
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
