package dev.witan.edge.rpc;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.Method;
import dev.witan.wire.Result;
import java.time.Duration;
import java.util.concurrent.CompletionStage;

/** Decides who gets in, before any work is done for a call. */
public interface CallAdmission {
  /** Gives the call its permit, and passes the request on. */
  <Q extends Message> CompletionStage<Result<Q>> admit(
      Method<Q> method, Q request, HttpCall call, Duration timeout);

  /** Admits to a page, which is polled, and so is refused sooner than kept waiting. */
  CompletionStage<Result<Empty>> admit(AccessRule rule, HttpCall call);
}
