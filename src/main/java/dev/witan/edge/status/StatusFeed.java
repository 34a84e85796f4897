package dev.witan.edge.status;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.gson.Gson;
import dev.witan.edge.rpc.RecentTraffic;
import dev.witan.health.Diagnosis;
import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.PollResult;
import dev.witan.store.kv.StoreView;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.apache.pekko.util.ByteString;

/**
 * The status page's data. All who ask share one answer, so that the members are asked at most once
 * a second however many pages are open, and never while none is.
 */
public final class StatusFeed {
  private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final Gson GSON = new Gson();

  private final LocalMember member;
  private final RecentTraffic traffic;
  private final LongSupplier nanos;
  private CompletableFuture<ByteString> latest = completedFuture(ByteString.emptyByteString());
  private long askedAt;
  private volatile long earlierCommit;

  public StatusFeed(LocalMember member, RecentTraffic traffic, LongSupplier nanos) {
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
              .pollMembers()
              .thenCompose(this::againIfOutdated)
              .thenApply(this::print)
              .toCompletableFuture();
    }
    return latest;
  }

  /**
   * A poll of the members waits for a leader that has just died, and the answers that came at once
   * still name it. They would pass for word that it runs.
   */
  private CompletionStage<PollResult> againIfOutdated(PollResult poll) {
    long leader = poll.own().leader();
    boolean givenUp = leader != 0 && member.status().leader() != leader;
    return givenUp && !poll.answers().containsKey(leader)
        ? member.pollMembers()
        : completedFuture(poll);
  }

  private ByteString print(PollResult poll) {
    StoreView view = member.localView();
    var diagnosis = new Diagnosis(PollEvidence.of(poll, view.alarms(), earlierCommit));
    earlierCommit = diagnosis.commit();
    return ByteString.fromString(
        GSON.toJson(
            Overview.of(poll, diagnosis, view, member.machines().counters, traffic.seconds())));
  }
}
