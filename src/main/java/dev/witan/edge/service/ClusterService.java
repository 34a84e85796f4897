package dev.witan.edge.service;

import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.Member;
import dev.witan.wire.etcd.MemberAddRequest;
import dev.witan.wire.etcd.MemberAddResponse;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.MemberPromoteRequest;
import dev.witan.wire.etcd.MemberPromoteResponse;
import dev.witan.wire.etcd.MemberRemoveRequest;
import dev.witan.wire.etcd.MemberRemoveResponse;
import dev.witan.wire.etcd.MemberUpdateRequest;
import dev.witan.wire.etcd.MemberUpdateResponse;
import dev.witan.wire.etcd.MoveLeaderRequest;
import dev.witan.wire.etcd.MoveLeaderResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.store.Caller;
import java.net.URI;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import java.util.function.Function;

/** etcd's Cluster service, and MoveLeader. */
public record ClusterService(LocalMember member) {
  public List<Method<?>> methods() {
    return List.of(
        // Patroni lists the members before it authenticates.
        method("cluster/member/list", MemberListRequest.getDefaultInstance(), this::list)
            .allowing(AccessRule.OPEN),
        method("cluster/member/add", MemberAddRequest.getDefaultInstance(), this::add),
        method("cluster/member/promote", MemberPromoteRequest.getDefaultInstance(), this::promote),
        method("cluster/member/remove", MemberRemoveRequest.getDefaultInstance(), this::remove),
        method("cluster/member/update", MemberUpdateRequest.getDefaultInstance(), this::update),
        method(
            "maintenance/transfer-leadership",
            MoveLeaderRequest.getDefaultInstance(),
            this::moveLeader));
  }

  private static <Q extends Message> Method<Q> method(
      String route,
      Q prototype,
      BiFunction<Q, CallContext, CompletionStage<Result<Message>>> handler) {
    return Method.unary(prototype, handler)
        .allowing(AccessRule.ROOT)
        .at("/v3/" + route)
        .alsoOnLearners();
  }

  private CompletionStage<Result<Message>> list(MemberListRequest request, CallContext call) {
    Function<List<MemberInfo>, Message> response =
        members ->
            MemberListResponse.newBuilder()
                .setHeader(header())
                .addAllMembers(toWire(members))
                .build();
    if (request.getLinearizable())
      return change(new MembershipChange.ListMembers(), call, ok -> response.apply(ok.members()));
    List<MemberInfo> known = member.status().members();
    // A blank member knows of none, and clients take the list for their endpoints.
    return known.isEmpty() ? Stages.failed(EdgeErrors.NO_LEADER) : Stages.ok(response.apply(known));
  }

  private CompletionStage<Result<Message>> add(MemberAddRequest request, CallContext call) {
    List<String> urls = request.getPeerURLsList();
    return change(
        request.getIsLearner()
            ? new MembershipChange.AddLearner(urls)
            : new MembershipChange.AddVoter(urls),
        call,
        ok ->
            MemberAddResponse.newBuilder()
                .setHeader(header())
                .setMember(
                    Member.newBuilder()
                        .setID(ok.memberId())
                        .addAllPeerURLs(urls)
                        .setIsLearner(request.getIsLearner()))
                .addAllMembers(toWire(ok.members()))
                .build());
  }

  private CompletionStage<Result<Message>> promote(MemberPromoteRequest request, CallContext call) {
    return change(
        new MembershipChange.Promote(request.getID()),
        call,
        ok ->
            MemberPromoteResponse.newBuilder()
                .setHeader(header())
                .addAllMembers(toWire(ok.members()))
                .build());
  }

  private CompletionStage<Result<Message>> remove(MemberRemoveRequest request, CallContext call) {
    return change(
        new MembershipChange.Remove(request.getID()),
        call,
        ok ->
            MemberRemoveResponse.newBuilder()
                .setHeader(header())
                .addAllMembers(toWire(ok.members()))
                .build());
  }

  private CompletionStage<Result<Message>> update(MemberUpdateRequest request, CallContext call) {
    return change(
        new MembershipChange.UpdatePeerUrls(request.getID(), request.getPeerURLsList()),
        call,
        ok ->
            MemberUpdateResponse.newBuilder()
                .setHeader(header())
                .addAllMembers(toWire(ok.members()))
                .build());
  }

  private CompletionStage<Result<Message>> moveLeader(MoveLeaderRequest request, CallContext call) {
    return change(
        new MembershipChange.TransferLeadership(OptionalLong.of(request.getTargetID())),
        call,
        ok -> MoveLeaderResponse.getDefaultInstance());
  }

  private CompletionStage<Result<Message>> change(
      MembershipChange change, CallContext call, Function<MembershipOutcome.Ok, Message> response) {
    return member
        .changeMembership(
            MembershipRequest.of(change).withTimeout(call.beforeCallerGivesUp(call.timeLeft())),
            callerOf(change, call),
            true)
        .thenApply(
            outcome ->
                outcome instanceof MembershipOutcome.Ok ok
                    ? Result.ok(response.apply(ok))
                    : Result.failed(ClusterErrors.of(change, outcome)));
  }

  /** Anyone may list the members, so that call has no permit. */
  private static Caller callerOf(MembershipChange change, CallContext call) {
    return change instanceof MembershipChange.ListMembers
        ? Caller.getDefaultInstance()
        : call.permit().caller();
  }

  private ResponseHeader header() {
    return ResponseHeaders.of(member.status(), 0);
  }

  private static List<Member> toWire(List<MemberInfo> members) {
    return Lists.transform(
        members,
        info ->
            Member.newBuilder()
                .setID(info.id())
                .setName(info.name())
                .addAllPeerURLs(Lists.transform(info.peerUrls(), URI::toString))
                .addAllClientURLs(Lists.transform(info.clientUrls(), URI::toString))
                .setIsLearner(info.role() != MemberInfo.Role.VOTER)
                .build());
  }
}
