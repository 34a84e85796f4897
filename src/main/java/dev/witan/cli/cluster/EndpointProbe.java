package dev.witan.cli.cluster;

import static java.util.Comparator.comparingLong;

import com.google.common.collect.Maps;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Rpc;
import dev.witan.net.Address;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.ResponseHeader;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds out which member answers at which URL, with a call that needs no login and no leader. An
 * advertised URL may lead elsewhere from here, so a member is known by the id in its answer.
 */
final class EndpointProbe {
  record Reply(Connection connection, MemberListResponse list) {
    ResponseHeader header() {
      return list.getHeader();
    }
  }

  private final Connections connections;
  private final Set<String> tried = new HashSet<>();
  private final List<Reply> answered = new ArrayList<>();
  private final Map<Connection, RpcError> silent = new LinkedHashMap<>();
  private final long cluster;

  /** Blocks while it tries the given endpoints, of which the first to answer names the cluster. */
  EndpointProbe(Connections connections) {
    this.connections = connections;
    ask(connections.all());
    cluster =
        answered.stream()
            .map(reply -> reply.header().getClusterId())
            .filter(id -> id != 0)
            .findFirst()
            .orElse(0L);
  }

  /** Blocks while it tries the URLs of those members that have yet to answer. */
  void ask(MemberTable table) {
    // A user who asked for TLS must not have the password sent without it.
    boolean plain = !connections.settings().endpoints().stream().allMatch(Address::isTls);
    ask(
        table.members().stream()
            .filter(member -> of(member.getId()).isEmpty())
            .flatMap(member -> member.getClientUrlsList().stream())
            .filter(url -> !tried.contains(url))
            .distinct()
            .map(URI::create)
            .filter(url -> plain || Address.isTls(url))
            .map(connections::to)
            .toList());
  }

  /** Those of this cluster's members. */
  List<Reply> open() {
    return answered.stream().filter(reply -> reply.header().getClusterId() == cluster).toList();
  }

  /** Those of the given endpoints at which another cluster answers. */
  List<Reply> ofOtherClusters() {
    return answered.stream()
        .filter(reply -> connections.all().contains(reply.connection()))
        .filter(reply -> reply.header().getClusterId() != cluster)
        .toList();
  }

  Optional<Reply> of(long member) {
    return open().stream().filter(reply -> reply.header().getMemberId() == member).findFirst();
  }

  /** The members, as the one in the latest term knows them. */
  MemberTable table() {
    return open().stream()
        .max(comparingLong(reply -> reply.header().getRaftTerm()))
        .map(reply -> MemberTable.of(reply.list()))
        .orElse(new MemberTable(List.of()));
  }

  Map<Connection, RpcError> silent() {
    return silent;
  }

  /** Why a URL did not lead to the member that advertises it. */
  String whyNotAt(String url) {
    for (Map.Entry<Connection, RpcError> failure : silent.entrySet())
      if (failure.getKey().toString().equals(url)) return failure.getValue().message();
    return tried.contains(url) ? "another member answers there" : "not tried, as it lacks TLS";
  }

  private void ask(List<Connection> targets) {
    targets.forEach(target -> tried.add(target.toString()));
    var request = MemberListRequest.getDefaultInstance();
    var answers = Maps.toMap(targets, target -> target.call(Rpc.MEMBERS, request));
    answers.forEach(
        (target, answer) -> {
          Result<MemberListResponse> list = answer.join();
          if (list instanceof Result.Failed<?> failed) silent.put(target, failed.error());
          else answered.add(new Reply(target, list.orThrow()));
        });
  }
}
