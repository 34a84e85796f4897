package dev.witan.edge.service;

import com.google.common.math.LongMath;
import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseLeasesRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveResponse;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.Lease;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.pekko.stream.javadsl.Source;

/** etcd's Lease service. */
public final class LeaseService {
  /** Per stream. Those that are under way together share an entry of the log. */
  private static final int RENEWALS_AT_ONCE = 512;

  private final LocalMember member;
  private final FairExecutor bulk;
  private final LeaseListing listing;
  private final long minTtl;

  public LeaseService(LocalMember member, Settings settings, FairExecutor bulk) {
    this.member = member;
    this.bulk = bulk;
    listing = new LeaseListing(member, bulk);
    // A shorter lease could not outlast an election.
    minTtl = LongMath.divide(settings.electionTimeout().toMillis() * 3, 2000, RoundingMode.CEILING);
  }

  public List<Method<?>> methods() {
    return List.of(
        Method.unary(LeaseGrantRequest.getDefaultInstance(), this::grant)
            .allowing(AccessRule.ANY_USER)
            .at("/v3/lease/grant"),
        Method.unary(LeaseRevokeRequest.getDefaultInstance(), this::revoke)
            .guardedBy((rights, request) -> rights.mayWriteKeysOf(request.getID()))
            .at("/v3/lease/revoke", "/v3/kv/lease/revoke"),
        Method.bidiStream(
                "etcdserverpb.Lease/LeaseKeepAlive",
                LeaseKeepAliveRequest.getDefaultInstance(),
                this::keepAlive)
            .guardedBy((rights, request) -> rights.mayWriteKeysOf(request.getID()))
            .at("/v3/lease/keepalive"),
        Method.unary(LeaseTimeToLiveRequest.getDefaultInstance(), this::timeToLive)
            .guardedBy(
                (rights, request) -> !request.getKeys() || rights.mayReadKeysOf(request.getID()))
            .at("/v3/lease/timetolive", "/v3/kv/lease/timetolive"),
        Method.unary(LeaseLeasesRequest.getDefaultInstance(), this::list)
            .guardedBy((rights, request) -> rights.mayReadLeasedKeys())
            .at("/v3/lease/leases", "/v3/kv/lease/leases"));
  }

  CompletionStage<Result<Message>> grant(LeaseGrantRequest request, CallContext call) {
    long id =
        request.getID() != 0
            ? request.getID()
            : ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    var grant = LeaseGrantRequest.newBuilder().setID(id).setTTL(Math.max(request.getTTL(), minTtl));
    return write(Command.newBuilder().setLeaseGrant(grant), call);
  }

  private CompletionStage<Result<Message>> revoke(LeaseRevokeRequest request, CallContext call) {
    return write(Command.newBuilder().setLeaseRevoke(request), call);
  }

  private CompletionStage<Result<Message>> write(Command.Builder command, CallContext call) {
    return Stages.map(call.permit().write(command, call.timeLeft()), this::withHeader);
  }

  private Source<Message, ?> keepAlive(
      Source<LeaseKeepAliveRequest, ?> requests, CallContext call) {
    return requests
        .mapAsync(
            RENEWALS_AT_ONCE,
            request ->
                member.renewLease(request.getID(), call.permit().caller(), call.stepTimeout()))
        .map(renewed -> withHeader(renewed.orThrow()));
  }

  private CompletionStage<Result<Message>> timeToLive(
      LeaseTimeToLiveRequest request, CallContext call) {
    var both =
        member
            .leaseTimeLeft(request.getID(), call.timeLeft())
            .thenCombine(
                call.permit().linearizableView(call.timeLeft()),
                (left, read) -> left.flatMap(time -> read.map(view -> Map.entry(time, view))));
    return Stages.then(
        both,
        known ->
            bulk.run(call, () -> Result.ok(describe(request, known.getKey(), known.getValue()))));
  }

  private Message describe(
      LeaseTimeToLiveRequest request, Optional<Duration> left, StoreView view) {
    var response =
        LeaseTimeToLiveResponse.newBuilder()
            .setHeader(ResponseHeaders.of(member.status(), view.revision()))
            .setID(request.getID());
    Optional<Lease> lease = view.lease(request.getID());
    if (left.isEmpty() || lease.isEmpty()) return response.setTTL(-1).build();
    if (request.getKeys()) response.addAllKeys(view.keysOf(request.getID()));
    return response.setTTL(left.get().toSeconds()).setGrantedTTL(lease.get().getTtl()).build();
  }

  private CompletionStage<Result<Message>> list(LeaseLeasesRequest request, CallContext call) {
    return Stages.then(
        call.permit().linearizableView(call.timeLeft()), view -> listing.list(view, call));
  }

  private Message withHeader(Message response) {
    return ResponseHeaders.complete(response, member.status());
  }
}
