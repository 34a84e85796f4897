package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.store.StoreErrors;
import dev.witan.support.KvGenerator;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;

/** Sends the same random requests to two empty stores, and fails at the first difference. */
final class Differential {
  private Differential() {}

  static void run(
      long seed,
      int requests,
      Function<Message, Result<Message>> etcd,
      Function<Message, Result<Message>> witan) {
    var generator = new KvGenerator(seed);
    Set<RpcError> refusals = new HashSet<>();
    long revision = 1;
    for (int i = 0; i < requests; i++) {
      Message request = generator.next(revision);
      Result<Message> expected =
          etcd.apply(request).map(response -> Responses.normalise(request, response));
      Result<Message> actual =
          witan.apply(request).map(response -> Responses.normalise(request, response));
      assertThat(actual)
          .as(
              "seed %d, request %d, a %s:%n%s",
              seed, i, request.getClass().getSimpleName(), request)
          .isEqualTo(expected);
      if (expected instanceof Result.Ok<Message> ok) revision = Responses.revision(ok.value());
      if (expected instanceof Result.Failed<Message> failed) refusals.add(failed.error());
    }
    assertThat(revision).as("the revision reached").isGreaterThan(requests / 5);
    assertThat(refusals)
        .as("the refusals provoked")
        .containsExactlyInAnyOrder(
            StoreErrors.EMPTY_KEY,
            StoreErrors.KEY_NOT_FOUND,
            StoreErrors.VALUE_PROVIDED,
            StoreErrors.LEASE_PROVIDED,
            StoreErrors.TOO_MANY_OPS,
            StoreErrors.DUPLICATE_KEY,
            StoreErrors.COMPACTED,
            StoreErrors.FUTURE_REVISION,
            StoreErrors.LEASE_NOT_FOUND);
  }
}
