package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toUnmodifiableMap;

import com.google.protobuf.Message;
import dev.witan.member.LocalMember;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpMethods;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.MediaType;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.model.Uri;
import org.apache.pekko.http.scaladsl.model.Uri.Path;
import org.apache.pekko.util.ByteString;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes each HTTP request to its row in the table of methods, and the result back. */
final class Router {
  private static final Logger log = LoggerFactory.getLogger(Router.class);

  /** Encoding more than this would keep other calls, and Raft, off the shared dispatcher. */
  private static final int MAX_INLINE_RESPONSE_BYTES = 64 * 1024;

  private static final HttpResponse NOT_FOUND =
      HttpResponse.create().withStatus(StatusCodes.NOT_FOUND).withEntity("404 page not found\n");

  private final ActorSystem<?> system;
  private final LocalMember member;
  private final Executor bulk;
  private final Duration requestTimeout;
  private final RequestDecoder decoder;

  /** Keyed by the parsed path, which saves rendering it to text on every call. */
  private final Map<Path, Method<?>> methods;

  Router(
      ActorSystem<?> system,
      List<Method<?>> methods,
      LocalMember member,
      Edge.Options options,
      Executor bulk) {
    this.system = system;
    this.member = member;
    this.bulk = bulk;
    this.requestTimeout = options.requestTimeout();
    this.decoder = new RequestDecoder(options.maxRequestBytes());
    this.methods =
        methods.stream()
            .collect(
                toUnmodifiableMap(
                    method -> Uri.create("/" + method.name()).asScala().path(), method -> method));
  }

  CompletionStage<HttpResponse> route(HttpRequest request) {
    if (!isGrpc(request)) {
      return answerUnread(request, NOT_FOUND);
    }
    Path path = request.getUri().asScala().path();
    Method<?> method = methods.get(path);
    if (method == null) {
      return refuseUnread(request, EdgeErrors.unknownMethod(path.toString()));
    }
    Result<Call> started = Call.start(request.getHeaders(), requestTimeout);
    if (started instanceof Result.Failed<Call> failed) {
      return refuseUnread(request, failed.error());
    }
    Call call = ((Result.Ok<Call>) started).value();
    if (member.status().leader() == 0 && call.metadata("hasleader").orElse("").equals("true")) {
      return refuseUnread(request, EdgeErrors.NO_LEADER);
    }
    try {
      return unary(method, request.entity(), call)
          .thenCompose(result -> respond(result, call))
          .exceptionally(bug -> reportBug(method, bug));
    } catch (RuntimeException bug) {
      // Pekko would answer a failed handler by closing the connection, with everyone's calls.
      return completedFuture(reportBug(method, bug));
    }
  }

  private static boolean isGrpc(HttpRequest request) {
    MediaType type = request.entity().getContentType().mediaType();
    return request.method().equals(HttpMethods.POST)
        && request.protocol().value().equals("HTTP/2.0")
        && type.isApplication()
        && (type.subType().equals("grpc") || type.subType().equals("grpc+proto"));
  }

  private CompletionStage<Result<Message>> unary(Method<?> method, HttpEntity entity, Call call) {
    if (entity instanceof HttpEntity.Strict strict) {
      return invoke(method, strict.getData(), call);
    }
    return StreamedBody.read(entity, decoder, call.timeLeft(), system)
        .thenCompose(read -> Stages.ifOk(read, body -> invoke(method, body, call)));
  }

  private <Q extends Message> CompletionStage<Result<Message>> invoke(
      Method<Q> method, ByteString body, Call call) {
    return call.isExpired()
        ? Stages.failed(EdgeErrors.TIMED_OUT)
        : Stages.ifOk(
            decoder.decode(body, method, call), request -> method.handler().handle(request, call));
  }

  private CompletionStage<HttpResponse> respond(Result<Message> result, Call call) {
    if (result instanceof Result.Failed<Message> failed) {
      return completedFuture(GrpcResponses.of(call.asCallerSees(failed.error())));
    }
    Message response = ((Result.Ok<Message>) result).value();
    if (response.getSerializedSize() <= MAX_INLINE_RESPONSE_BYTES) {
      return completedFuture(GrpcResponses.of(response));
    }
    try {
      return CompletableFuture.supplyAsync(() -> GrpcResponses.of(response), bulk);
    } catch (RejectedExecutionException e) {
      // The call may have written, so it is too late to refuse it as overload.
      return completedFuture(GrpcResponses.of(response));
    }
  }

  private static HttpResponse reportBug(Method<?> method, Throwable bug) {
    log.error("A call to {} failed unexpectedly", method.name(), bug);
    return GrpcResponses.of(EdgeErrors.BUG);
  }

  private CompletionStage<HttpResponse> refuseUnread(HttpRequest request, RpcError error) {
    return answerUnread(request, GrpcResponses.of(error));
  }

  /** A body that nobody reads would hold its share of the connection's window for good. */
  private CompletionStage<HttpResponse> answerUnread(HttpRequest request, HttpResponse response) {
    request.entity().withoutSizeLimit().discardBytes(system);
    return completedFuture(response);
  }
}
