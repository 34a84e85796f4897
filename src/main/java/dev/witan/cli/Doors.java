package dev.witan.cli;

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
final class Doors {
  record Door(Connection connection, MemberListResponse list) {
    ResponseHeader header() {
      return list.getHeader();
    }
  }

  private final Connections connections;
  private final Set<String> tried = new HashSet<>();
  private final List<Door> answered = new ArrayList<>();
  private final Map<Connection, RpcError> silent = new LinkedHashMap<>();
  private final long cluster;

  /** Blocks while it tries the given endpoints, of which the first to answer names the cluster. */
  Doors(Connections connections) {
    this.connections = connections;
    knock(connections.all());
    cluster =
        answered.stream()
            .map(door -> door.header().getClusterId())
            .filter(id -> id != 0)
            .findFirst()
            .orElse(0L);
  }

  /** Blocks while it tries the URLs of those members that have yet to answer. */
  void knock(Roster roster) {
    // A user who asked for TLS must not have the password sent without it.
    boolean plain = !connections.settings().endpoints().stream().allMatch(Address::isTls);
    knock(
        roster.members().stream()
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
  List<Door> open() {
    return answered.stream().filter(door -> door.header().getClusterId() == cluster).toList();
  }

  /** Those of the given endpoints at which another cluster answers. */
  List<Door> strangers() {
    return answered.stream()
        .filter(door -> connections.all().contains(door.connection()))
        .filter(door -> door.header().getClusterId() != cluster)
        .toList();
  }

  Optional<Door> of(long member) {
    return open().stream().filter(door -> door.header().getMemberId() == member).findFirst();
  }

  /** The members, as the one in the latest term knows them. */
  Roster roster() {
    return open().stream()
        .max(comparingLong(door -> door.header().getRaftTerm()))
        .map(door -> Roster.of(door.list()))
        .orElse(new Roster(List.of()));
  }

  Map<Connection, RpcError> silent() {
    return silent;
  }

  /** Why a URL did not lead to the member that advertises it. */
  String whyNotAt(String url) {
    return silent.entrySet().stream()
        .filter(door -> door.getKey().toString().equals(url))
        .map(door -> door.getValue().message())
        .findAny()
        .orElse(
            tried.contains(url) ? "another member answers there" : "not tried, as it lacks TLS");
  }

  private void knock(List<Connection> doors) {
    doors.forEach(door -> tried.add(door.toString()));
    var answers =
        Maps.toMap(doors, door -> door.call(Rpc.MEMBERS, MemberListRequest.getDefaultInstance()));
    answers.forEach(
        (door, answer) -> {
          Result<MemberListResponse> list = answer.join();
          if (list instanceof Result.Failed<?> failed) silent.put(door, failed.error());
          else answered.add(new Door(door, list.orThrow()));
        });
  }
}
