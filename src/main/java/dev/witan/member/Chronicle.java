package dev.witan.member;

import static dev.witan.raft.Configurations.describe;
import static java.util.stream.Collectors.joining;

import dev.witan.raft.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Logs what an operator wants to know: each election and each change of members, once. */
final class Chronicle {
  private static final long REPEAT_MILLIS = 30_000;

  private final MemberLog log;
  private final Map<String, Long> warnedAt = new HashMap<>();
  private MemberStatus last = MemberStatus.UNKNOWN;

  Chronicle(MemberLog log) {
    this.log = log;
  }

  void observe(MemberStatus status) {
    Configuration configuration = status.configuration();
    if (status.leader() != 0
        && (status.leader() != last.leader() || status.term() != last.term())) {
      String who =
          status.leader() == status.id()
              ? "This member"
              : "Member " + describe(configuration, status.leader());
      log.info("%s leads in term %d".formatted(who, status.term()));
    } else if (status.leader() == 0 && last.leader() == status.id()) {
      log.info("This member no longer leads");
    } else if (status.leader() == 0 && last.leader() != 0) {
      log.info("Lost the leader, " + describe(configuration, last.leader()));
    }
    if (configuration.getClusterId() != 0
        && !configuration.equals(last.configuration())
        && !roster(configuration).equals(roster(last.configuration()))) {
      log.info(roster(configuration));
    }
    last = status;
  }

  /** A standing problem is repeated now and then, not with each message that shows it. */
  void warn(String message, long now) {
    warnedAt.values().removeIf(time -> now - time >= REPEAT_MILLIS);
    if (warnedAt.putIfAbsent(message, now) == null) log.warn(message);
  }

  void awaitFounders(List<Peer> unreached, long now) {
    if (unreached.isEmpty()) return;
    warn(
        unreached.stream()
            .map(
                peer ->
                    peer.getProfile().getName() + " at " + String.join(" ", peer.getPeerUrlsList()))
            .collect(
                joining(
                    ", ",
                    "A new cluster needs every founder for its first election. Waiting for ",
                    "")),
        now);
  }

  private static String roster(Configuration configuration) {
    return configuration.getMembersList().stream()
        .map(
            member ->
                describe(configuration, member.getId())
                    + (member.getVoter() ? "" : " as learner")
                    + " at "
                    + String.join(" ", member.getPeerUrlsList()))
        .collect(
            joining(
                ", ", "Cluster " + Configurations.hex(configuration.getClusterId()) + " has ", ""));
  }
}
