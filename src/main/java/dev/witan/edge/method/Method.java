package dev.witan.edge.method;

import com.google.common.collect.MoreCollectors;
import com.google.protobuf.Message;
import com.google.protobuf.Parser;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.apache.pekko.stream.javadsl.Source;

/**
 * One row of the table of methods.
 *
 * @param name as gRPC spells it, such as {@code etcdserverpb.KV/Put}
 * @param prototype the default instance of the request's type
 * @param routes the paths that take it as JSON
 * @param rule who may call it; without one it is refused to everyone
 * @param onLearners which of its requests a learner serves; a stream is judged by the prototype
 */
public record Method<Q extends Message>(
    String name,
    Q prototype,
    Handler<Q> handler,
    List<String> routes,
    Optional<AccessRule> rule,
    Predicate<Q> onLearners) {
  /** Handlers run on the shared dispatcher, so they must be brief. */
  sealed interface Handler<Q> {}

  public non-sealed interface Unary<Q> extends Handler<Q> {
    CompletionStage<Result<Answer>> handle(Q request, CallContext call);
  }

  /** A unary call with no deadline of ours. Only as a stream does it see its caller give up. */
  public non-sealed interface Waiting<Q> extends Handler<Q> {
    Source<? extends Message, ?> await(Q request, CallContext call);
  }

  public non-sealed interface ServerStream<Q> extends Handler<Q> {
    Source<Answer, ?> open(Q request, CallContext call);
  }

  public non-sealed interface BidiStream<Q> extends Handler<Q> {
    Source<Answer, ?> open(Source<Q, ?> requests, CallContext call);
  }

  public static <Q extends Message> Method<Q> unary(
      Q prototype, BiFunction<Q, CallContext, CompletionStage<Result<Message>>> handler) {
    return unary(nameOf(prototype, false), prototype, handler);
  }

  /** For a method whose request does not tell its name, since others take the same type. */
  public static <Q extends Message> Method<Q> unary(
      String name,
      Q prototype,
      BiFunction<Q, CallContext, CompletionStage<Result<Message>>> handler) {
    Unary<Q> whole =
        (request, call) -> handler.apply(request, call).thenApply(done -> done.map(Answer::of));
    return of(name, prototype, whole);
  }

  /** This and its kin take handlers whose answers are open, and may still be in the store. */
  public static <Q extends Message> Method<Q> unaryFromStore(Q prototype, Unary<Q> handler) {
    return of(nameOf(prototype, false), prototype, handler);
  }

  public static <Q extends Message> Method<Q> waiting(Q prototype, Waiting<Q> handler) {
    return of(nameOf(prototype, false), prototype, handler);
  }

  public static <Q extends Message> Method<Q> serverStream(
      Q prototype, BiFunction<Q, CallContext, Source<? extends Message, ?>> handler) {
    return serverStreamFromStore(
        prototype, (request, call) -> handler.apply(request, call).map(Answer::of));
  }

  public static <Q extends Message> Method<Q> serverStreamFromStore(
      Q prototype, ServerStream<Q> handler) {
    return of(nameOf(prototype, true), prototype, handler);
  }

  public static <Q extends Message> Method<Q> bidiStream(
      String name,
      Q prototype,
      BiFunction<Source<Q, ?>, CallContext, Source<? extends Message, ?>> handler) {
    BidiStream<Q> whole = (requests, call) -> handler.apply(requests, call).map(Answer::of);
    return of(name, prototype, whole);
  }

  public static <Q extends Message> Method<Q> bidiStreamFromStore(
      Q prototype, BidiStream<Q> handler) {
    return of(nameOf(prototype, true), prototype, handler);
  }

  /** Finds the one method that takes the request, in the .proto file that declares both. */
  private static String nameOf(Message request, boolean streamsAnswers) {
    return request.getDescriptorForType().getFile().getServices().stream()
        .flatMap(service -> service.getMethods().stream())
        .filter(method -> method.getInputType().equals(request.getDescriptorForType()))
        .filter(method -> method.isServerStreaming() == streamsAnswers)
        .map(method -> method.getService().getFullName() + "/" + method.getName())
        .collect(MoreCollectors.onlyElement());
  }

  private static <Q extends Message> Method<Q> of(String name, Q prototype, Handler<Q> handler) {
    return new Method<>(name, prototype, handler, List.of(), Optional.empty(), request -> false);
  }

  public Method<Q> at(String... paths) {
    return new Method<>(name, prototype, handler, List.of(paths), rule, onLearners);
  }

  public Method<Q> allowing(AccessRule who) {
    return new Method<>(name, prototype, handler, routes, Optional.of(who), onLearners);
  }

  /** For users whose rights cover the request. */
  public Method<Q> guardedBy(BiPredicate<Rights, Q> need) {
    return guardedBy(AccessRule.Kind.GUARDED, need);
  }

  @SuppressWarnings("unchecked") // The rule sees only this method's requests.
  public Method<Q> guardedBy(AccessRule.Kind kind, BiPredicate<Rights, Q> need) {
    return allowing(new AccessRule(kind, (rights, request) -> need.test(rights, (Q) request)));
  }

  public Method<Q> alsoOnLearners() {
    return alsoOnLearners(request -> true);
  }

  public Method<Q> alsoOnLearners(Predicate<Q> which) {
    return new Method<>(name, prototype, handler, routes, rule, which);
  }

  @SuppressWarnings("unchecked") // A message's parser makes messages of its own type.
  public Parser<Q> parser() {
    return (Parser<Q>) prototype.getParserForType();
  }
}
