package dev.witan.client;

import static dev.witan.client.grpc.Failures.replying;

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
  private static final Failed GONE =
      new Failed(Failed.Reason.LEASE_GONE, false, "etcdserver: requested lease not found");

  /** If a try's answer is lost, its lease is known to nobody and expires. */
  CompletionStage<Leases.LeaseReply> grant(Duration ttl) {
    var request =
        LeaseGrantRequest.newBuilder()
            .setTTL(LongMath.saturatedAdd(ttl.getSeconds(), ttl.getNano() > 0 ? 1 : 0))
            .build();
    var call = retries.repeatable(Rpc.GRANT, request);
    return replying(call, true, lease -> granted(lease.getID(), lease.getTTL()));
  }

  CompletionStage<Leases.LeaseReply> renew(long lease, Duration timeout) {
    var request = LeaseKeepAliveRequest.newBuilder().setID(lease).build();
    var call = retries.repeatable(Rpc.RENEW, request, timeout);
    return replying(call, true, left -> left.getTTL() > 0 ? granted(lease, left.getTTL()) : GONE);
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

  private static Leases.LeaseReply granted(long lease, long seconds) {
    return new Leases.Granted(lease, Duration.ofSeconds(seconds));
  }
}
