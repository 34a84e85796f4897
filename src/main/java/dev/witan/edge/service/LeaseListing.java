package dev.witan.edge.service;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.LeaseLeasesResponse;
import dev.witan.wire.etcd.LeaseStatus;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.store.Lease;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;

/**
 * Lists the leases, the soonest to expire first. The leader's clock decides when they do, so the
 * leader is asked: a member that has restarted times its leases from its start.
 */
final class LeaseListing {
  /** The leader answers between its heartbeats, so a long list is asked for in pages. */
  static final int LEASES_PER_PAGE = 4096;

  /** In all the listings that are under way. A longer list runs alone. */
  private static final int MAX_LEASES_HELD = 1 << 20;

  private final LocalMember member;
  private final FairExecutor bulk;
  private final Semaphore room = new Semaphore(MAX_LEASES_HELD);

  LeaseListing(LocalMember member, FairExecutor bulk) {
    this.member = member;
    this.bulk = bulk;
  }

  CompletionStage<Result<Message>> list(StoreView view, CallContext call) {
    int held = Math.min(view.leaseCount(), MAX_LEASES_HELD);
    if (!room.tryAcquire(held)) return Stages.failed(MemberErrors.OVERLOADED);
    return Stages.then(
            bulk.run(call, () -> Result.ok(ImmutableList.copyOf(view.leases()))),
            leases ->
                Stages.then(
                    askRemainingPages(leases, new ArrayList<>(), call),
                    pages -> bulk.run(call, () -> Result.ok(response(view, leases, pages)))))
        .whenComplete((result, bug) -> room.release(held));
  }

  /** Gives no pages if the leader runs a release that cannot tell. */
  private CompletionStage<Result<List<LeaseDeadlines>>> askRemainingPages(
      List<Lease> leases, List<LeaseDeadlines> pages, CallContext call) {
    int from = pages.size() * LEASES_PER_PAGE;
    if (from >= leases.size()) return Stages.ok(pages);
    List<Lease> asked = leases.subList(from, Math.min(leases.size(), from + LEASES_PER_PAGE));
    return Stages.then(
        member.leaseDeadlines(Lists.transform(asked, Lease::getId), call.timeLeft()),
        page -> {
          if (page.getDeadlinesCount() != asked.size()) return Stages.ok(List.of());
          // The deadlines of two leaders cannot be compared.
          if (pages.isEmpty() || pages.get(0).getClock() == page.getClock()) pages.add(page);
          else pages.clear();
          return askRemainingPages(leases, pages, call);
        });
  }

  private Message response(StoreView view, List<Lease> leases, List<LeaseDeadlines> pages) {
    var response =
        LeaseLeasesResponse.newBuilder()
            .setHeader(ResponseHeaders.of(member.status(), view.revision()));
    Comparator<Integer> byDeadline =
        Comparator.comparingLong(
            i ->
                pages.isEmpty()
                    ? leases.get(i).getRemainingMillis()
                    : pages.get(i / LEASES_PER_PAGE).getDeadlines(i % LEASES_PER_PAGE));
    IntStream.range(0, leases.size())
        .boxed()
        .sorted(byDeadline.thenComparingLong(i -> leases.get(i).getRenewal()))
        .forEachOrdered(
            i -> response.addLeases(LeaseStatus.newBuilder().setID(leases.get(i).getId())));
    return response.build();
  }
}
