package dev.witan.cli.cluster;

import static dev.witan.raft.config.Configurations.hex;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import dev.witan.cli.shell.UsageException;
import dev.witan.wire.etcd.Member;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.v1.ClusterMember;
import java.util.List;
import java.util.Optional;

/** A cluster's members, in the order of their names. */
record MemberTable(List<ClusterMember> members) {
  /** A member in JSON. Its id is in hex, as the commands take it. */
  record Row(String id, String name, String role, List<String> peerUrls, List<String> clientUrls) {
    static Row of(ClusterMember member) {
      return new Row(
          hex(member.getId()),
          member.getName(),
          member.getRole().name(),
          member.getPeerUrlsList(),
          member.getClientUrlsList());
    }
  }

  MemberTable {
    members =
        members.stream()
            .sorted(
                comparing((ClusterMember member) -> member.getName().isEmpty())
                    .thenComparing(MemberTable::label))
            .toList();
  }

  /** From etcd's list, which needs no leader, and cannot tell who is joining. */
  static MemberTable of(MemberListResponse list) {
    return new MemberTable(list.getMembersList().stream().map(MemberTable::fromEtcd).toList());
  }

  private static ClusterMember fromEtcd(Member member) {
    return ClusterMember.newBuilder()
        .setId(member.getID())
        .setName(member.getName())
        .addAllPeerUrls(member.getPeerURLsList())
        .addAllClientUrls(member.getClientURLsList())
        .setRole(member.getIsLearner() ? ClusterMember.Role.learner : ClusterMember.Role.voter)
        .build();
  }

  /** A member has no name until it has started. */
  static String label(ClusterMember member) {
    return member.getName().isEmpty() ? hex(member.getId()) : member.getName();
  }

  List<Row> rows() {
    return members.stream().map(Row::of).toList();
  }

  List<ClusterMember> voters() {
    return members.stream().filter(member -> member.getRole() == ClusterMember.Role.voter).toList();
  }

  Optional<ClusterMember> find(long id) {
    return members.stream().filter(member -> member.getId() == id).findAny();
  }

  String labelOf(long id) {
    return find(id).map(MemberTable::label).orElse(hex(id));
  }

  /** The id of the member that the user means, unless none has this name or id. */
  Optional<Long> idOf(String typed) {
    List<Long> ids =
        members.stream()
            .filter(
                member ->
                    label(member).equals(typed.strip())
                        || parseId(typed).equals(Optional.of(member.getId())))
            .map(ClusterMember::getId)
            .toList();
    if (ids.size() > 1)
      throw new UsageException(
          "\"%s\" fits several members. Give one's id: %s."
              .formatted(typed, ids.stream().map(id -> hex(id)).collect(joining(", "))));
    return ids.stream().findAny();
  }

  static Optional<Long> parseId(String typed) {
    return Optional.of(typed.strip())
        .filter(text -> text.matches("\\p{XDigit}{1,16}"))
        .map(text -> Long.parseUnsignedLong(text, 16))
        // To the members, 0 means whoever is asked.
        .filter(id -> id != 0);
  }

  String labels() {
    return members.stream()
        .map(member -> label(member) + (member.getName().isEmpty() ? " (not started)" : ""))
        .collect(joining(", "));
  }
}
