package dev.witan.edge;

import dev.witan.wire.RpcException;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.javadsl.Broadcast;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.GraphDSL;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/**
 * Reads requests' bodies. What is not wanted is read and dropped: cancelling would close an
 * HTTP/1.1 connection before the status is sent.
 */
final class Bodies {
  private Bodies() {}

  static void discard(HttpEntity entity, ActorSystem<?> system) {
    entity.withoutSizeLimit().discardBytes(system);
  }

  static Source<ByteString, ?> stream(HttpEntity entity) {
    return entity
        .withoutSizeLimit()
        .getDataBytes()
        .mapError(Throwable.class, reset -> new RpcException(EdgeErrors.CANCELLED))
        .via(drainedAfterCancel());
  }

  static Flow<ByteString, ByteString, NotUsed> drainedAfterCancel() {
    return Flow.fromGraph(
        GraphDSL.create(
            builder -> {
              var copies = builder.add(Broadcast.<ByteString>create(2, false));
              builder.from(copies.out(1)).to(builder.add(Sink.ignore()));
              return FlowShape.of(copies.in(), copies.out(0));
            }));
  }
}
