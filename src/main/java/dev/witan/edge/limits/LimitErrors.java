package dev.witan.edge.limits;

import dev.witan.wire.RpcError;
import io.grpc.Status.Code;

/** The refusals that name a limit. */
public final class LimitErrors {
  private LimitErrors() {}

  public static RpcError requestsInFlight(long limit) {
    return exhausted(
        "too many requests: those in flight have reached the limit of %d bytes, so this one was not carried out: try again, or raise the heap"
            .formatted(limit));
  }

  public static RpcError answersInFlight(long limit) {
    return exhausted(
            "the call was carried out, but its answer was dropped: unread answers have reached the limit of %d bytes: try again, or raise the heap"
                .formatted(limit))
        .withDoubt(true);
  }

  public static RpcError answerTooLarge(long size, long limit) {
    return exhausted(
            "the call was carried out, but its answer needs %d bytes, past the limit of %d: ask for fewer keys at a time, or raise the heap"
                .formatted(size, limit))
        .withDoubt(true);
  }

  public static RpcError answerPastHeap(long size, long room) {
    return exhausted(
        "the answer needs %d bytes of heap as objects, and there is room for %d: ask for fewer keys at a time, or raise the heap"
            .formatted(size, room));
  }

  public static RpcError streams(long limit) {
    return exhausted(
        "open streams and watchers have reached the limit of %d bytes: close some, or raise the heap"
            .formatted(limit));
  }

  public static RpcError watchers(int limit) {
    return exhausted(
        "this connection has reached the limit of %d watchers: cancel some, or open another"
            .formatted(limit));
  }

  public static RpcError headers() {
    return exhausted("the headers are larger than the limit of 64 KiB: send less metadata");
  }

  public static RpcError jsonValues(int limit) {
    return exhausted(
        "the JSON request has more than the limit of %d values: send fewer, or use gRPC"
            .formatted(limit));
  }

  private static RpcError exhausted(String message) {
    return new RpcError(Code.RESOURCE_EXHAUSTED, "witan: " + message);
  }
}
