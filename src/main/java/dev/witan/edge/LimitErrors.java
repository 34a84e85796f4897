package dev.witan.edge;

import dev.witan.wire.RpcError;
import io.grpc.Status.Code;

/** The refusals that name a limit. */
final class LimitErrors {
  private LimitErrors() {}

  static RpcError requestsInFlight(long limit) {
    return exhausted(
        "too many requests: those in flight have reached the limit of %d bytes, so this one was not carried out: try again, or raise the heap"
            .formatted(limit));
  }

  static RpcError answersInFlight(long limit) {
    return exhausted(
            "the call was carried out, but its answer was dropped: unread answers have reached the limit of %d bytes: try again, or raise the heap"
                .formatted(limit))
        .withDoubt(true);
  }

  static RpcError answerTooLarge(long size, long limit) {
    return exhausted(
            "the call was carried out, but its answer needs %d bytes, past the limit of %d: ask for fewer keys at a time, or raise the heap"
                .formatted(size, limit))
        .withDoubt(true);
  }

  static RpcError answerPastHeap(long size, long room) {
    return exhausted(
        "the answer needs %d bytes of heap as objects, and there is room for %d: ask for fewer keys at a time, or raise the heap"
            .formatted(size, room));
  }

  static RpcError streams(long limit) {
    return exhausted(
        "open streams and watchers have reached the limit of %d bytes: close some, or raise the heap"
            .formatted(limit));
  }

  static RpcError watchers(int limit) {
    return exhausted(
        "this connection has reached the limit of %d watchers: cancel some, or open another"
            .formatted(limit));
  }

  static RpcError headers() {
    return exhausted("the headers are larger than the limit of 64 KiB: send less metadata");
  }

  static RpcError jsonValues(int limit) {
    return exhausted(
        "the JSON request has more than the limit of %d values: send fewer, or use gRPC"
            .formatted(limit));
  }

  private static RpcError exhausted(String message) {
    return new RpcError(Code.RESOURCE_EXHAUSTED, "witan: " + message);
  }
}
