package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.gson.Gson;
import dev.witan.health.Diagnosis;
import dev.witan.member.LocalMember;
import dev.witan.member.Roll;
import dev.witan.store.StoreView;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.apache.pekko.util.ByteString;

/**
 * The status page's data. All who ask share one answer, so that the members are asked at most once
 * a second however many pages are open, and never while none is.
 */
final class StatusFeed {
  private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final Gson GSON = new Gson();

  private final LocalMember member;
  private final Traffic traffic;
  private final LongSupplier nanos;
  private CompletableFuture<ByteString> latest = completedFuture(ByteString.emptyByteString());
  private long askedAt;
  private volatile long earlierCommit;

  StatusFeed(LocalMember member, Traffic traffic, LongSupplier nanos) {
    this.member = member;
    this.traffic = traffic;
    this.nanos = nanos;
    askedAt = nanos.getAsLong() - FRESH_NANOS;
  }

  synchronized CompletionStage<ByteString> json() {
    long now = nanos.getAsLong();
    if (latest.isDone() && now - askedAt >= FRESH_NANOS) {
      askedAt = now;
      latest =
          member
              .callRoll()
              .thenCompose(this::againIfOutdated)
              .thenApply(this::print)
              .toCompletableFuture();
    }
    return latest;
  }

  /**
   * A roll call waits for a leader that has just died, and the answers that came at once still name
   * it. They would pass for word that it runs.
   */
  private CompletionStage<Roll> againIfOutdated(Roll roll) {
    long leader = roll.own().leader();
    boolean givenUp = leader != 0 && member.status().leader() != leader;
    return givenUp && !roll.answers().containsKey(leader)
        ? member.callRoll()
        : completedFuture(roll);
  }

  private ByteString print(Roll roll) {
    StoreView view = member.localView();
    var diagnosis = new Diagnosis(RollEvidence.of(roll, view.alarms(), earlierCommit));
    earlierCommit = diagnosis.commit();
    return ByteString.fromString(
        GSON.toJson(Overview.of(roll, diagnosis, view, traffic.seconds())));
  }
}
