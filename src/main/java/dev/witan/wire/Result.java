package dev.witan.wire;

import java.util.function.Function;

/** How a client's call ended. */
public sealed interface Result<T> {
  record Ok<T>(T value) implements Result<T> {}

  record Failed<T>(RpcError error) implements Result<T> {}

  static <T> Result<T> ok(T value) {
    return new Ok<>(value);
  }

  static <T> Result<T> failed(RpcError error) {
    return new Failed<>(error);
  }

  default <U> Result<U> flatMap(Function<? super T, Result<U>> next) {
    return this instanceof Ok<T> ok ? next.apply(ok.value()) : failed(((Failed<T>) this).error());
  }

  default <U> Result<U> map(Function<? super T, ? extends U> change) {
    return flatMap(value -> ok(change.apply(value)));
  }

  default <U> U fold(
      Function<? super T, ? extends U> ifOk, Function<RpcError, ? extends U> ifFailed) {
    return this instanceof Ok<T> ok
        ? ifOk.apply(ok.value())
        : ifFailed.apply(((Failed<T>) this).error());
  }

  /** For streams, which end by failing. */
  default T orThrow() {
    if (this instanceof Ok<T> ok) return ok.value();
    throw new RpcException(((Failed<T>) this).error());
  }
}
