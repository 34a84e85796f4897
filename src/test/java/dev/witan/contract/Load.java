package dev.witan.contract;

import static dev.witan.support.Asks.failure;
import static dev.witan.support.Asks.sum;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Machines;
import dev.witan.support.Asks;
import dev.witan.support.Tally;
import dev.witan.testkit.TestCluster;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Adds ones to the tally from several callers, and then checks that none was lost or doubled. */
final class Load {
  private static final int CALLERS = 4;

  private final Witan witan;
  private final Queue<Machines.Replied<Long>> acknowledged = new ConcurrentLinkedQueue<>();
  private final AtomicLong inDoubt = new AtomicLong();
  private final List<CompletionStage<Boolean>> callers;
  private volatile boolean stopping;

  Load(Witan witan) {
    this.witan = witan;
    callers = Stream.generate(this::start).limit(CALLERS).toList();
  }

  void awaitProgress(TestCluster cluster) {
    int goal = acknowledged.size() + 20;
    cluster.await("more commands to be acknowledged", () -> acknowledged.size() >= goal);
  }

  /** Returns the acknowledged replies, in the order of the log. */
  List<Machines.Replied<Long>> stopAndCheck() {
    stopping = true;
    callers.forEach(Asks::done);
    long total = ((Machines.Replied<Long>) sum(witan)).value();
    assertThat(total).isBetween((long) acknowledged.size(), acknowledged.size() + inDoubt.get());
    assertThat(acknowledged)
        .extracting(Machines.Replied::value)
        .doesNotHaveDuplicates()
        .allMatch(value -> value <= total);
    return acknowledged.stream().sorted(Comparator.comparing(Machines.Replied::value)).toList();
  }

  private CompletionStage<Boolean> start() {
    var ended = new CompletableFuture<Boolean>();
    submit(ended);
    return ended;
  }

  private void submit(CompletableFuture<Boolean> ended) {
    var unused =
        witan
            .<Machines.Reply<Long>>ask(to -> new Machines.Submit<>(Tally.V1, 1L, to))
            .thenAccept(
                reply -> {
                  if (reply instanceof Machines.Replied<Long> replied) acknowledged.add(replied);
                  else if (failure(reply).mayHaveHappened()) inDoubt.incrementAndGet();
                  if (stopping || witan.stopped().toCompletableFuture().isDone())
                    ended.complete(true);
                  else submit(ended);
                });
  }
}
