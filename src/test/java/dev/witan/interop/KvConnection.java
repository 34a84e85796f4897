package dev.witan.interop;

import com.google.protobuf.Message;
import com.typesafe.config.ConfigFactory;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import io.grpc.Status;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.grpc.GrpcClientSettings;

/** A blocking client of a loopback server's KV service, to which a refusal is a result. */
final class KvConnection implements AutoCloseable {
  private final ActorSystem system =
      ActorSystem.create(
          "kv-client",
          ConfigFactory.parseString("pekko.loglevel = off, pekko.stdout-loglevel = off")
              .withFallback(ConfigFactory.load()));
  private final KVClient client;

  KvConnection(int port) {
    var settings = GrpcClientSettings.connectToServiceAt("127.0.0.1", port, system);
    client = KVClient.create(settings.withTls(false).withDeadline(Duration.ofSeconds(30)), system);
  }

  Result<Message> call(Message request) {
    return send(request)
        .handle(
            (response, failure) ->
                failure == null ? Result.<Message>ok(response) : refusal(failure))
        .toCompletableFuture()
        .join();
  }

  private CompletionStage<? extends Message> send(Message request) {
    if (request instanceof RangeRequest range) return client.range(range);
    if (request instanceof PutRequest put) return client.put(put);
    if (request instanceof DeleteRangeRequest delete) return client.deleteRange(delete);
    if (request instanceof TxnRequest txn) return client.txn(txn);
    return client.compact((CompactionRequest) request);
  }

  private static Result<Message> refusal(Throwable failure) {
    Status status = Status.fromThrowable(failure);
    return Result.failed(
        new RpcError(
            status.getCode(), Objects.toString(status.getDescription(), failure.toString())));
  }

  @Override
  public void close() {
    client.close().toCompletableFuture().join();
    system.terminate();
    system.getWhenTerminated().toCompletableFuture().join();
  }
}
