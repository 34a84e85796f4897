package dev.witan.wire;

import io.grpc.Status.Code;

/** A gRPC status. etcd's clients match the message letter for letter. */
public record RpcError(Code code, String message) {
  /** An error under the prefix that etcd puts on its own. */
  public static RpcError etcd(Code code, String message) {
    return new RpcError(code, "etcdserver: " + message);
  }
}
