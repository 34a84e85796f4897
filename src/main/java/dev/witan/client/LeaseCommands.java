package dev.witan.client;

import com.google.common.math.LongMath;
import dev.witan.api.Ack;
import dev.witan.api.Failed;
import dev.witan.api.Leases;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import java.time.Duration;
import java.util.concurrent.CompletionStage;

/** The commands on leases. Every stage completes normally. */
record LeaseCommands(Retries retries) {
  /** If a try's answer is lost, its lease is known to nobody and expires. */
  CompletionStage<Leases.LeaseReply> grant(Duration ttl) {
    var request =
        LeaseGrantRequest.newBuilder()
            .setTTL(LongMath.saturatedAdd(ttl.getSeconds(), ttl.getNano() > 0 ? 1 : 0))
            .build();
    return retries
        .repeatable(Rpc.GRANT, request)
        .handle(
            (response, failure) ->
                failure != null
                    ? Failures.reply(failure, true)
                    : new Leases.Granted(response.getID(), Duration.ofSeconds(response.getTTL())));
  }

  CompletionStage<Leases.LeaseReply> renew(long lease, Duration timeout) {
    return retries
        .repeatable(Rpc.RENEW, LeaseKeepAliveRequest.newBuilder().setID(lease).build(), timeout)
        .handle(
            (response, failure) -> {
              if (failure != null) return Failures.reply(failure, true);
              return response.getTTL() > 0
                  ? new Leases.Granted(lease, Duration.ofSeconds(response.getTTL()))
                  : new Failed(
                      Failed.Reason.LEASE_GONE, false, "etcdserver: requested lease not found");
            });
  }

  CompletionStage<Ack> revoke(long lease) {
    return KvCommands.ack(
            retries.repeatable(Rpc.REVOKE, LeaseRevokeRequest.newBuilder().setID(lease).build()))
        .thenApply(
            ack ->
                ack instanceof Failed failed && failed.reason() == Failed.Reason.LEASE_GONE
                    ? new Ack.Ok()
                    : ack);
  }
}
