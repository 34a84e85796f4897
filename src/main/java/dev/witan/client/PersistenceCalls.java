package dev.witan.client;

import com.google.protobuf.Message;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ReadEventsRequest;
import io.grpc.Status.Code;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.pekko.stream.javadsl.Source;

/** The calls of the plugins for Pekko Persistence. They fail with a {@link WitanException}. */
public record PersistenceCalls(Client client) {
  /** Every one of them is harmless to repeat, so it goes on through a failover. */
  public <Q extends Message, R extends Message> CompletionStage<R> call(Rpc<Q, R> rpc, Q request) {
    return client
        .tracked(client.retries.patiently(rpc, request))
        .exceptionally(
            failure -> {
              throw new WitanException(
                  Failures.reply(withRemedy(failure, request), request instanceof PersistRequest));
            });
  }

  /** After a failover it goes on from the last page that it gave. */
  public Source<EventsPage, ?> follow(ReadEventsRequest first) {
    Backend backend = client.retries.backend();
    return Source.lazySource(
            () -> {
              var after = new AtomicLong(first.getAfter());
              return Resuming.stream(
                  backend,
                  () ->
                      backend.stream(
                              Rpc.FOLLOW_EVENTS,
                              Source.single(first.toBuilder().setAfter(after.get()).build()))
                          .mapError(RpcException.class, PersistenceCalls::passingIfOverload)
                          .map(
                              page -> {
                                after.set(page.getAfter());
                                return page;
                              }));
            })
        .mapError(Throwable.class, Failures::exception);
  }

  private static RpcException withRemedy(Throwable failure, Message request) {
    RpcError error = RpcError.of(failure);
    if (error.code() == Code.UNIMPLEMENTED)
      return new RpcException(
          error.withMessage(error.message() + ". Use members of this release of Witan"));
    if (!error.isPastGrpcLimit() && error.reason() != RpcError.Reason.REQUEST_TOO_LARGE)
      return new RpcException(error);
    return new RpcException(
        error
            .because(RpcError.Reason.REQUEST_TOO_LARGE)
            .withMessage(
                "%s. The request has %d bytes: keep each persist, and batch-bytes, below the members' max-request-bytes"
                    .formatted(error.message(), request.getSerializedSize())));
  }

  private static RpcException passingIfOverload(RpcException failure) {
    return failure.error().reason() == RpcError.Reason.OVERLOADED
        ? new RpcException(failure.error().because(RpcError.Reason.UNAVAILABLE))
        : failure;
  }
}
