package dev.witan.edge.auth;

import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.rpc.HttpCall;
import dev.witan.edge.rpc.OpenStreams;
import dev.witan.store.kv.StoreView;
import dev.witan.watch.WatchStream;
import dev.witan.wire.ErrorDetails;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.store.Caller;
import java.util.Optional;

/** Answers for one client's stream of watches: who it is, and how much it may hold. */
public record WatchAdmission(
    HttpCall call, AccessControl admission, OpenStreams streams, ResponseBudget answers)
    implements WatchStream.Admission {
  /** For a caller in this JVM, whom nothing limits. */
  public record Local(CallContext call) implements WatchStream.Admission {
    @Override
    public Result<Caller> identify(StoreView now) {
      return Result.ok(call.permit().caller());
    }

    @Override
    public boolean wantsErrorDetails() {
      return true;
    }
  }

  @Override
  public Result<Caller> identify(StoreView now) {
    return admission.identify(call, now.access(), AccessRule.Kind.PER_WATCH);
  }

  @Override
  public Optional<RpcError> reserve(WatchCreateRequest request) {
    Optional<RpcError> tooMany = call.connection().addWatcher();
    if (tooMany.isPresent()) return tooMany;
    Optional<RpcError> full = streams.reserve(call.connection(), cost(request), false);
    if (full.isPresent()) call.connection().removeWatcher();
    return full;
  }

  @Override
  public void release(WatchCreateRequest request) {
    call.connection().removeWatcher();
    call.connection().streams.giveBack(cost(request));
  }

  @Override
  public boolean hasRoom(Runnable wake) {
    return answers.hasRoom(call.connection(), 0, wake);
  }

  @Override
  public boolean wantsErrorDetails() {
    return call.metadata(ErrorDetails.REQUEST).isPresent();
  }

  /** Only etcd's Go client sends this metadata. */
  @Override
  public boolean readsCancelReasons() {
    return !call.isGrpc() || call.metadata("client-api-version").isEmpty();
  }

  /** The keys are held in the request and in the index, and a filter's byte becomes an int. */
  private static long cost(WatchCreateRequest request) {
    return Limits.BYTES_PER_WATCHER + 4L * request.getSerializedSize();
  }
}
