package dev.witan.watch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ReadEventsRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AppendWaitersTest {
  private final AppendWaiters waiters = new AppendWaiters(Runnable::run);

  @Test
  void anEventWakesOnlyItsOwnQueriesAndTheRestWakeInTime() {
    List<CompletableFuture<Boolean>> own = queries("cart|1", "cart", "gifts");
    List<CompletableFuture<Boolean>> others = queries("cart|2", "gifts", "cart");
    var request = PersistRequest.newBuilder();
    request
        .addChangesBuilder()
        .setPersistenceId("cart|1")
        .getAppendBuilder()
        .addEventsBuilder()
        .addTags("gifts");

    waiters.publish(List.of(request.build()));

    assertThat(own).allMatch(CompletableFuture::isDone);
    assertThat(others).noneMatch(CompletableFuture::isDone);
    for (long now = 0; now < 5000; now += 100) waiters.tick(now);
    assertThat(others).allMatch(CompletableFuture::isDone);
  }

  private List<CompletableFuture<Boolean>> queries(String id, String type, String tag) {
    return Stream.of(
            ReadEventsRequest.newBuilder().setPersistenceId(id),
            ReadEventsRequest.newBuilder()
                .setSlices(ReadEventsRequest.Slices.newBuilder().setEntityType(type)),
            ReadEventsRequest.newBuilder().setTag(tag))
        .map(query -> waiters.next(query.build()).toCompletableFuture())
        .toList();
  }
}
