package dev.witan.edge;

import dev.witan.member.LocalMember;
import dev.witan.member.MemberErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import java.time.Duration;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/** Ends streams from outside: when the member stops, the client goes, or a needed leader does. */
final class OpenStreams {
  private static final int LEADERLESS_CHECKS = 3;

  private final LocalMember member;
  private final Duration electionTimeout;
  private final SharedKillSwitch all = KillSwitches.shared("edge");

  OpenStreams(LocalMember member, Duration electionTimeout) {
    this.member = member;
    this.electionTimeout = electionTimeout;
  }

  <T> Source<T, ?> guard(Source<T, ?> stream, Call call) {
    Source<T, ?> watched =
        call.needsLeader() ? stream.merge(this.<T>failureWithoutLeader(), true) : stream;
    return watched.via(all.flow()).via(call.connection().whileOpen());
  }

  /** Clients then resume at another member. */
  void endAll() {
    all.abort(new RpcException(MemberErrors.STOPPED));
  }

  private <T> Source<T, ?> failureWithoutLeader() {
    return Source.tick(electionTimeout, electionTimeout, true)
        .scan(0, (checks, tick) -> member.status().leader() == 0 ? checks + 1 : 0)
        .filter(checks -> checks >= LEADERLESS_CHECKS)
        .map(checks -> Result.<T>failed(EdgeErrors.NO_LEADER).orThrow());
  }
}
