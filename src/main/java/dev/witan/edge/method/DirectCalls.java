package dev.witan.edge.method;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import com.google.protobuf.Message;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.store.auth.Access;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The table of methods for callers in this JVM, who have the member's own authority. Nothing is
 * encoded, so the limits on connections do not apply.
 */
public final class DirectCalls {
  private final Permit permit;
  private final AnswerReader reader;
  private final Map<String, Method<?>> methods;

  public DirectCalls(LocalMember member, List<Method<?>> methods, AnswerReader reader) {
    this.reader = reader;
    permit = new Permit(member, Access.MEMBER, rights -> true);
    this.methods = Maps.uniqueIndex(methods, Method::name);
  }

  /** The first answer. A call that is not unary is run in the given system. */
  public CompletionStage<Result<Message>> call(
      String name, Message request, Duration timeout, ActorSystem<?> system) {
    Method<Message> method = named(name);
    if (method.handler() instanceof Method.Unary<Message> unary) {
      CallContext call = start(timeout);
      return reader.whole(unary.handle(request, call), call);
    }
    return stream(name, Source.single(request), timeout)
        .runWith(Sink.head(), system)
        .handle(
            (answer, failure) ->
                failure == null
                    ? Result.ok(answer)
                    : Result.failed(EdgeErrors.of(method.name(), failure)));
  }

  /** It fails with an {@link RpcException}. The timeout is that of each step. */
  public Source<Message, ?> stream(
      String name, Source<? extends Message, ?> requests, Duration timeout) {
    Method<Message> method = named(name);
    Source<Message, ?> all = requests.map(request -> request);
    if (method.handler() instanceof Method.BidiStream<Message> bidi) {
      CallContext call = start(timeout);
      return bidi.open(all, call)
          .mapAsync(1, answer -> reader.whole(answer, call))
          .map(Result::orThrow);
    }
    if (method.handler() instanceof Method.ServerStream<Message> stream) {
      CallContext call = start(timeout);
      return all.take(1)
          .flatMapConcat(request -> stream.open(request, call))
          .mapAsync(1, answer -> reader.whole(answer, call))
          .map(Result::orThrow);
    }
    return all.take(1)
        .flatMapConcat(
            request ->
                ((Method.Waiting<Message>) method.handler())
                    .await(request, start(timeout))
                    .<Message>map(answer -> answer));
  }

  private CallContext start(Duration timeout) {
    var call = new CallContext(Long.MAX_VALUE, timeout.toNanos());
    call.grant(permit);
    return call;
  }

  @SuppressWarnings("unchecked") // The caller sends the type that goes with the name.
  private Method<Message> named(String name) {
    return (Method<Message>) requireNonNull(methods.get(name), name);
  }
}
