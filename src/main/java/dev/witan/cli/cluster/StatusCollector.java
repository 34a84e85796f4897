package dev.witan.cli.cluster;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.health.Diagnosis;
import dev.witan.health.Evidence.Leader;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.ListMachinesRequest;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.Outcome;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Makes a {@link ClusterSurvey}, asking all members at once at each step. It blocks. */
final class StatusCollector {
  /** Under load every member trails a little, so each has about a second to catch up. */
  private static final int LOOKS = 10;

  private static final Duration BETWEEN_LOOKS = Duration.ofMillis(100);

  private static final Leader NO_LEADER = new Leader(0, 0);

  private final EndpointProbe probe;

  /** The first has a login of its own. */
  private final Set<Connection> loggedIn = new LinkedHashSet<>();

  private final Set<Connection> givenUp = new HashSet<>();
  private final Map<Long, StatusResponse> statuses = new HashMap<>();

  private StatusCollector(EndpointProbe probe) {
    this.probe = probe;
  }

  /**
   * @throws StepException if no member answers, or one refuses the user
   */
  static ClusterSurvey survey(EndpointProbe probe) {
    // A member that has yet to found or join a cluster lists no members, and says this.
    boolean blank =
        probe.silent().values().stream()
            .anyMatch(error -> error.reason() == RpcError.Reason.NO_LEADER);
    if (probe.open().isEmpty() && !blank)
      throw new StepException(
          "connect at " + probe.silent().keySet().iterator().next(),
          StepException.atEach(probe.silent()));
    return new StatusCollector(probe).survey();
  }

  /**
   * As the member that has applied the most knows them. There are none if no member can tell, as
   * etcd and earlier releases cannot.
   */
  static ListMachinesResponse machines(EndpointProbe probe, ClusterSurvey survey) {
    var answers =
        survey.statuses().values().stream()
            .sorted(comparingLong(StatusResponse::getRaftAppliedIndex).reversed())
            .flatMap(status -> probe.of(status.getHeader().getMemberId()).stream())
            .map(
                reply ->
                    reply.connection().call(Rpc.MACHINES, ListMachinesRequest.getDefaultInstance()))
            .toList();
    for (var answer : answers)
      if (answer.join() instanceof Result.Ok<ListMachinesResponse> ok) return ok.value();
    return ListMachinesResponse.getDefaultInstance();
  }

  private ClusterSurvey survey() {
    probe.ask(probe.table());
    askForStatuses();
    Optional<MemberTable> confirmed = leadersTable();
    if (confirmed.isEmpty()) {
      // The member that was asked may have been cut off, and has noticed by now.
      askForStatuses();
      confirmed = leadersTable();
    }
    Leader hidden = confirmed.isPresent() ? NO_LEADER : peersLeader();
    MemberTable table = confirmed.orElseGet(probe::table);
    probe.ask(table);
    long commit =
        statuses.values().stream().mapToLong(StatusResponse::getRaftIndex).max().orElse(0);
    for (int look = 1; ; look++) {
      askForStatuses();
      ClusterSurvey survey = result(table, confirmed.isPresent() ? latestLeader() : hidden, commit);
      Diagnosis diagnosis = survey.diagnosis();
      boolean trailing =
          table.members().stream()
              .filter(member -> survey.statusOf(member).isPresent())
              .anyMatch(member -> diagnosis.stateOf(member.getId()) != Diagnosis.State.UP);
      if (!trailing || look == LOOKS) return survey;
      Uninterruptibles.sleepUninterruptibly(BETWEEN_LOOKS);
    }
  }

  private void askForStatuses() {
    List<Connection> members =
        probe.open().stream()
            .map(EndpointProbe.Reply::connection)
            .filter(member -> !givenUp.contains(member))
            .toList();
    logIn(members.stream().filter(member -> !loggedIn.contains(member)).toList());
    statuses.clear();
    Maps.toMap(
            Iterables.filter(members, member -> !givenUp.contains(member)),
            member -> member.call(Rpc.STATUS, StatusRequest.getDefaultInstance()))
        .forEach(this::takeStatus);
  }

  /** A member that takes no login has the token of another's, or else is given up. */
  private void logIn(List<Connection> members) {
    Maps.toMap(members, Connection::logIn)
        .forEach(
            (member, login) -> {
              try {
                member.require("log in", login);
                loggedIn.add(member);
              } catch (StepException e) {
                if (!e.error().isPassing()) throw e;
              }
            });
    (loggedIn.isEmpty() ? givenUp : loggedIn).addAll(members);
  }

  private void takeStatus(Connection member, CompletableFuture<Result<StatusResponse>> answer) {
    try {
      StatusResponse status = member.require("get the status", answer);
      statuses.put(status.getHeader().getMemberId(), status);
    } catch (StepException e) {
      // A member that is far behind may not know the user yet. Its refusal is then its own trouble.
      if (!e.error().isPassing() && member.equals(loggedIn.iterator().next())) throw e;
      givenUp.add(member);
    }
  }

  /** A member's word that it has a leader may be old. Only a quorum can give this list. */
  private Optional<MemberTable> leadersTable() {
    return statuses.values().stream()
        .filter(status -> status.getLeader() != 0)
        .max(comparingLong(StatusResponse::getRaftTerm).thenComparing(StatusCollector::leads))
        .flatMap(status -> probe.of(status.getHeader().getMemberId()))
        .flatMap(this::listAt);
  }

  private Optional<MemberTable> listAt(EndpointProbe.Reply reply) {
    Result<Outcome> list =
        reply.connection().call(Rpc.LIST, ListRequest.getDefaultInstance()).join();
    // That is etcd, whose word is taken.
    if (list instanceof Result.Failed<?> failed && failed.error().code() == Code.UNIMPLEMENTED)
      return Optional.of(MemberTable.of(reply.list()));
    return list instanceof Result.Ok<Outcome> ok && ok.value().getOutcome() == Outcome.Kind.ok
        ? Optional.of(new MemberTable(ok.value().getMembersList()))
        : Optional.empty();
  }

  private Leader latestLeader() {
    return latest(
        statuses.values().stream()
            .map(status -> new Leader(status.getLeader(), status.getRaftTerm())));
  }

  /** The members that answer here may be cut off from a leader which their peers still follow. */
  private Leader peersLeader() {
    var request = StatusRequest.newBuilder().setWitanAskPeers(true).build();
    var answers =
        statuses.keySet().stream()
            .flatMap(member -> probe.of(member).stream())
            .map(reply -> reply.connection().call(Rpc.STATUS, request))
            .toList();
    return latest(
        answers.stream()
            .map(answer -> answer.join().fold(StatusCollector::peersLeaderIn, error -> NO_LEADER)));
  }

  private static Leader peersLeaderIn(StatusResponse status) {
    return new Leader(
        status.getWitanStatus().getPeersLeader(), status.getWitanStatus().getPeersTerm());
  }

  private static Leader latest(Stream<Leader> named) {
    return named
        .filter(leader -> leader.id() != 0)
        .max(comparingLong(Leader::term))
        .orElse(NO_LEADER);
  }

  private ClusterSurvey result(MemberTable table, Leader leader, long commit) {
    List<EndpointProbe.Reply> open = probe.open();
    return new ClusterSurvey(
        open.isEmpty() ? 0 : open.get(0).header().getClusterId(),
        table,
        open.stream().map(reply -> reply.header().getMemberId()).collect(toSet()),
        Map.copyOf(statuses),
        table.members().stream()
            .filter(member -> probe.of(member.getId()).isEmpty())
            .collect(toMap(ClusterMember::getId, this::silenceOf)),
        leader,
        commit);
  }

  private String silenceOf(ClusterMember member) {
    if (member.getClientUrlsCount() == 0) return "it has published no client URL";
    return member.getClientUrlsList().stream()
        .map(url -> url + ": " + probe.whyNotAt(url))
        .collect(joining("; "));
  }

  private static boolean leads(StatusResponse status) {
    return status.getLeader() == status.getHeader().getMemberId();
  }
}
