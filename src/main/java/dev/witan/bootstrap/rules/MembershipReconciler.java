package dev.witan.bootstrap.rules;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Report;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Picks a leader's next change of members. It only proposes: Raft's own rules refuse whatever would
 * cost the quorum.
 *
 * @param leader the leader's own report
 * @param replicas if the StatefulSet could be read just now
 */
public record MembershipReconciler(Report leader, Optional<Replicas> replicas) {
  public sealed interface Task {}

  public record Remove(Peer member, String why) implements Task {}

  public record HandOver(Peer successor) implements Task {}

  public record Admit(Report newcomer) implements Task {}

  public record Refuse(String why) implements Task {}

  /** The next step toward the StatefulSet's size. */
  public Optional<Task> shrink() {
    List<Peer> leavers =
        members(this::leaves).stream()
            .filter(member -> !isSelf(member))
            .sorted(Comparator.comparing(this::ordinal).reversed())
            .toList();
    // Each removal of a dead voter makes the rest a safer quorum. A new leader has found
    // nobody silent yet, not even the leader before it.
    Optional<Peer> dead = leavers.stream().filter(this::isUnheard).findFirst();
    if (dead.isPresent()) return dead.map(this::scaledAway);
    List<Peer> stayers = members(member -> !leaves(member) && !isUnheard(member));
    if (stayers.isEmpty()) return Optional.empty();
    // A leader that stays can remove the last other voter even if that is killed meanwhile.
    if (stayers.stream().noneMatch(this::isSelf)) {
      Optional<Peer> successor = stayers.stream().filter(Peer::getVoter).findFirst();
      if (successor.isPresent()) return successor.map(HandOver::new);
    }
    return leavers.stream().findFirst().map(this::scaledAway);
  }

  /** The next step for a blank process that asks to be added. Empty once it has its place. */
  public Optional<Task> receive(Report asker) {
    Configuration cluster = leader.getConfiguration();
    if (BootstrapDecision.placeOf(asker, cluster).isPresent()) return Optional.empty();
    if (replicas.filter(wanted -> wanted.drops(asker.getName())).isPresent())
      return Optional.of(new Refuse("the StatefulSet no longer has this pod."));
    Optional<Peer> original = Reports.withSameIncarnation(asker, cluster);
    if (original.isPresent())
      return Optional.of(new Refuse(Advice.copies(name(original.get()), asker.getName())));

    Optional<Peer> former = Reports.withSameName(asker, cluster);
    if (former.isPresent()) {
      return Optional.of(
          isSilent(former.get())
              ? new Remove(former.get(), "it came back without its data")
              : new Refuse(
                  "member %s has not fallen silent. If it runs, give this process another --name."
                      .formatted(describe(former.get()))));
    }
    // That member may only be restarting, and its address be given to this pod meanwhile.
    Optional<Peer> holder = Reports.withSharedPeerUrl(asker, cluster);
    if (holder.isEmpty()) return Optional.of(new Admit(asker));
    return Optional.of(
        new Refuse(
            "member %s is on record with this peer URL. Start that one, or remove it."
                .formatted(describe(holder.get()))));
  }

  public String describe(Peer member) {
    return Configurations.describe(leader.getConfiguration(), member.getId());
  }

  private Task scaledAway(Peer member) {
    Replicas wanted = replicas.orElseThrow();
    String from = wanted.start() == 0 ? "" : ", from ordinal " + wanted.start();
    return new Remove(member, "the StatefulSet is scaled to " + wanted.count() + from);
  }

  private List<Peer> members(Predicate<Peer> which) {
    return leader.getConfiguration().getMembersList().stream().filter(which).toList();
  }

  private boolean leaves(Peer member) {
    return replicas.filter(wanted -> wanted.drops(name(member))).isPresent();
  }

  private int ordinal(Peer leaver) {
    return replicas.orElseThrow().ordinal(name(leaver)).orElseThrow();
  }

  private boolean isSilent(Peer member) {
    return leader.getSilentList().contains(member.getId());
  }

  private boolean isUnheard(Peer member) {
    return leader.getUnheardList().contains(member.getId());
  }

  private boolean isSelf(Peer member) {
    return member.getId() == leader.getMemberId();
  }

  private static String name(Peer member) {
    return member.getProfile().getName();
  }
}
