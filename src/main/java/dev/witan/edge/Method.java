package dev.witan.edge;

import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import dev.witan.wire.Result;
import java.util.concurrent.CompletionStage;

/**
 * One row of the table of methods.
 *
 * @param name as gRPC spells it, such as {@code etcdserverpb.KV/Put}
 * @param prototype any instance of the request's type
 */
record Method<Q extends Message>(String name, Q prototype, Parser<Q> parser, Handler<Q> handler) {
  /** Answers a unary call. It runs on the shared dispatcher, so it must be brief. */
  interface Handler<Q> {
    CompletionStage<Result<Message>> handle(Q request, Call call);
  }
}
