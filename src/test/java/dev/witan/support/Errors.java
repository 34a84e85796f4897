package dev.witan.support;

import dev.witan.client.grpc.StatusErrors;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;

/** Errors as a client that asks for no details gets them. */
public final class Errors {
  private Errors() {}

  /** etcd's own errors are given the reasons that their words stand for. */
  public static RpcError sent(Code code, String message) {
    var error = new RpcError(code, message);
    return message.startsWith("etcdserver:") ? StatusErrors.fromEtcd(error) : error;
  }

  public static RpcError etcd(Code code, String words) {
    return sent(code, "etcdserver: " + words);
  }
}
