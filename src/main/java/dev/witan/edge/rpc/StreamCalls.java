package dev.witan.edge.rpc;

import com.google.common.base.Throwables;
import com.google.protobuf.Message;
import dev.witan.edge.http.RequestBody;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.Method;
import dev.witan.store.OpenAnswers;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import io.grpc.Status.Code;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.japi.pf.PFBuilder;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/** Runs the calls that last: those that wait, and those that stream. */
record StreamCalls(ActorSystem<?> system, Calls.Bounds bounds, CallMetrics metrics) {
  /** A request is held as bytes, as a message, and in the keys made from it. */
  private static final int REQUEST_WEIGHT = 8;

  /** Behind each encoded answer, the stages of a stream hold the next ones as objects. */
  private static final int ANSWER_WEIGHT = 4;

  <Q extends Message> CompletionStage<Response> run(
      Method<Q> method, RequestBody request, HttpCall call) {
    Encoding encoding = call.encoding();
    StreamOutput output = outputOf(call);
    boolean bidi = method.handler() instanceof Method.BidiStream;
    // Answering HTTP/1.1 before its body has ended would cost the client its connection.
    if (bidi && request.isOpenEnded())
      return encoding.stream(
          answers(method, decodeAll(request.source(), method, call), output, 0), output);
    return read(request, call)
        .thenCompose(
            body -> {
              int length = body.fold(ByteString::length, error -> 0);
              if (!bidi) metrics.receivedBytes.inc(length);
              Result<Q> only =
                  bidi
                      ? Result.ok(method.prototype())
                      : body.flatMap(bytes -> encoding.decode(bytes, method, call));
              long held =
                  REQUEST_WEIGHT
                      * (long) Math.max(length, only.fold(Message::getSerializedSize, error -> 0));
              // From here on the call counts among the streams, however long it lasts.
              call.reservation.release();
              Source<Q, ?> requests =
                  bidi
                      ? decodeAll(Source.lazySingle(body::orThrow), method, call)
                      : Source.lazySingle(only::orThrow);
              Source<Result<Answer>, ?> answers = answers(method, requests, output, held);
              return method.handler() instanceof Method.Waiting
                  ? encoding.respondLater(answers, output)
                  : encoding.stream(answers, output);
            });
  }

  <Q extends Message> Response overSocket(Method<Q> method, RequestBody request, HttpCall call) {
    StreamOutput output = outputOf(call);
    Source<Result<Answer>, ?> answers =
        answers(method, decodeAll(request.source(), method, call), output, 0);
    return new Response(
        HttpResponseStatus.SWITCHING_PROTOCOLS, Map.of(), JsonEncoding.lines(answers, output));
  }

  private StreamOutput outputOf(HttpCall call) {
    return new StreamOutput(
        new AnswerOutput(bounds.answers(), bounds.reader(), call, ANSWER_WEIGHT),
        new OpenAnswers(),
        metrics.sentBytes::inc,
        system);
  }

  private CompletionStage<Result<ByteString>> read(RequestBody request, HttpCall call) {
    return call.needsLeader()
        ? BodyCollector.readUnless(bounds.streams().lossOfLeader(), request, call, system)
        : BodyCollector.read(request, call);
  }

  private <Q extends Message> Source<Q, ?> decodeAll(
      Source<ByteString, ?> body, Method<Q> method, HttpCall call) {
    return body.via(call.encoding().framing())
        .map(
            piece -> {
              metrics.receivedBytes.inc(piece.length());
              Q request = call.encoding().decode(piece, method, call).orThrow();
              // It may have been compressed.
              if (request.getSerializedSize() > Limits.STREAM_MESSAGE_BYTES)
                throw new RpcException(EdgeErrors.inflatesTooLarge(Limits.STREAM_MESSAGE_BYTES));
              return request;
            });
  }

  private <Q extends Message> Source<Result<Answer>, ?> answers(
      Method<Q> method, Source<Q, ?> requests, StreamOutput output, long heldBytes) {
    HttpCall call = output.call();
    OpenStreams streams = bounds.streams();
    boolean renewsLeases = method.prototype() instanceof LeaseKeepAliveRequest;
    var slot = streams.slot(call.connection(), Limits.BYTES_PER_STREAM + heldBytes, renewsLeases);
    Source<Q, ?> admitted =
        slot.before(requests)
            .mapAsync(
                1, request -> bounds.admission().admit(method, request, call, call.stepTimeout()))
            .map(Result::orThrow);
    Source<Answer, ?> responses =
        method.handler() instanceof Method.BidiStream<Q> bidi
            ? bidi.open(admitted, call).map(output.open()::add)
            : admitted.take(1).flatMapConcat(request -> answerOne(method, request, output));
    return streams
        .guard(responses, call)
        .watchTermination(
            (unused, ended) ->
                ended.whenComplete(
                    (done, failure) -> {
                      slot.release();
                      metrics.of(method).ended(codeOf(failure), call.elapsedNanos());
                    }))
        .map(Result::ok)
        .recover(
            new PFBuilder<Throwable, Result<Answer>>()
                .matchAny(failure -> Result.failed(EdgeErrors.of(method.name(), failure)))
                .build());
  }

  private <Q extends Message> Source<Answer, ?> answerOne(
      Method<Q> method, Q request, StreamOutput output) {
    HttpCall call = output.call();
    if (method.handler() instanceof Method.Waiting<Q> waiting)
      return waiting.await(request, call).map(Answer::of);
    if (method.handler() instanceof Method.ServerStream<Q> stream)
      return stream.open(request, call).map(output.open()::add);
    // Not in a stage of the stream, which never sees an answer that comes after its end.
    return Source.completionStage(
            ((Method.Unary<Q>) method.handler())
                .handle(request, call)
                .thenApply(result -> result.map(output.open()::add)))
        .map(Result::orThrow);
  }

  private static Code codeOf(@Nullable Throwable failure) {
    if (failure == null) return Code.OK;
    return Throwables.getRootCause(failure) instanceof RpcException expected
        ? expected.error().code()
        : Code.CANCELLED;
  }
}
