package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.primitives.Longs;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Read;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.RangeResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Reads a range in pages of one revision, so that no answer is large. Not public API. */
public final class PagedRange {
  private static final long FIRST_PAGE = 128;
  private static final long LARGEST_PAGE = 8192;
  private static final long PAGE_BYTES = 2 << 20;

  /** A page, and the read that gives the next. The page's revision is the one that it shows. */
  public record Step(Kv.Page page, Optional<PagedRange> rest) {}

  private final Retries retries;
  private final Read read;
  private final long pageSize;

  public PagedRange(Retries retries, Read read) {
    this(retries, read, FIRST_PAGE);
  }

  private PagedRange(Retries retries, Read read, long pageSize) {
    this.retries = retries;
    this.read = read;
    this.pageSize = pageSize;
  }

  /** The whole range as one page. It fails with an {@link RpcException}. */
  public CompletionStage<Kv.Page> all() {
    return next().thenCompose(first -> collect(first, first.page(), new ArrayList<>()));
  }

  public CompletionStage<Step> next() {
    long limit = read.limit() > 0 ? Math.min(read.limit(), pageSize) : pageSize;
    return retries
        .repeatable(Rpc.RANGE, KvWire.range(read.withLimit(limit)))
        .thenApply(this::step)
        .exceptionallyCompose(
            failure ->
                // Nothing tells the size of the values before they are read.
                RpcError.of(failure).reason() == RpcError.Reason.OVERLOADED && limit > 1
                    ? new PagedRange(retries, read, Math.max(1, limit / 8)).next()
                    : CompletableFuture.failedStage(failure));
  }

  private CompletionStage<Kv.Page> collect(Step step, Kv.Page first, List<KeyValue> entries) {
    entries.addAll(step.page().entries());
    return step.rest().isEmpty()
        ? completedFuture(new Kv.Page(entries, first.count(), step.page().more(), first.revision()))
        : step.rest()
            .get()
            .next()
            .thenComposeAsync(
                next -> collect(next, first, entries), retries.system().executionContext());
  }

  private Step step(RangeResponse answer) {
    long revision = read.revision() > 0 ? read.revision() : answer.getHeader().getRevision();
    Kv.Page page = KvWire.page(answer, revision);
    int size = page.entries().size();
    if (!page.more() || size == read.limit()) return new Step(page, Optional.empty());
    var last = page.entries().get(size - 1).key();
    var rest =
        new Read(
            read.descending() ? new Keys(read.keys().first(), last) : read.keys().after(last),
            read.limit() > 0 ? read.limit() - size : 0,
            revision,
            read.descending(),
            read.values(),
            read.linearizable());
    long fitting =
        Longs.constrainToRange(PAGE_BYTES * size / answer.getSerializedSize(), 1, LARGEST_PAGE);
    return new Step(page, Optional.of(new PagedRange(retries, rest, fitting)));
  }
}
