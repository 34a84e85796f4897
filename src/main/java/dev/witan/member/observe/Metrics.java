package dev.witan.member.observe;

import com.google.common.base.Ascii;
import dev.witan.api.MembershipOutcome;
import dev.witan.member.replica.MemberErrors;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.store.Alarms;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.watch.WatchRegistry;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmType;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** One member's metrics, under the names that etcd's dashboards use. */
public final class Metrics {
  public final PrometheusRegistry registry = new PrometheusRegistry();
  final Counter leaderChanges =
      counter(
          "etcd_server_leader_changes_seen_total",
          "Leaders that this member has followed or been.");
  private final Counter failedProposals =
      counter(
          "etcd_server_proposals_failed_total",
          "Writes that timed out or were refused as overload.");
  public final Counter slowApplies =
      counter(
          "etcd_server_slow_apply_total",
          "Entries that took longer to apply than --warning-apply-duration.");
  public final CompactionMetrics compaction = new CompactionMetrics(this);
  public final LongAdder pendingProposals = new LongAdder();
  public final Histogram syncSeconds =
      seconds("etcd_disk_wal_fsync_duration_seconds", "Writing and syncing one batch of the log.");
  public final Histogram applySeconds =
      seconds("etcd_disk_backend_commit_duration_seconds", "Applying one batch to the store.");
  final Counter peerSentBytes =
      counter(
          "etcd_network_peer_sent_bytes_total", "Bytes sent to a peer, without snapshots.", "To");
  final Counter peerReceivedBytes =
      counter(
          "etcd_network_peer_received_bytes_total",
          "Bytes received from a peer, without snapshots.",
          "From");
  final Counter peerFailures =
      counter(
          "etcd_network_peer_sent_failures_total",
          "Messages for a peer to which no connection was up.",
          "To");
  final Histogram roundTripSeconds =
      seconds(
          "etcd_network_peer_round_trip_time_seconds",
          "From a leader's heartbeat to its answer.",
          "To");
  private final Counter outcomes =
      counter(
          "witan_membership_outcomes_total",
          "Membership calls made at this member.",
          "outcome",
          "reason");

  public Metrics(
      Supplier<MemberStatus> status, Supplier<StoreView> view, Quota quota, WatchRegistry watches) {
    gauge(
        "etcd_server_has_leader",
        "1 if this member knows a leader.",
        () -> status.get().leader() == 0 ? 0 : 1);
    gauge("etcd_server_is_leader", "1 if this member leads.", () -> status.get().leads() ? 1 : 0);
    gauge(
        "etcd_server_is_learner",
        "1 if this member is a learner.",
        () -> status.get().isPlainLearner() ? 1 : 0);
    gauge(
        "etcd_server_proposals_pending",
        "Writes made here and not yet answered.",
        pendingProposals::sum);
    gauge("etcd_server_quota_backend_bytes", "The quota in force.", quota::bytes);
    gauge(
        "etcd_mvcc_db_total_size_in_use_in_bytes",
        "The store with its history.",
        () -> view.get().bytes());
    gauge("witan_store_live_bytes", "The store without its history.", () -> view.get().liveBytes());
    gauge(
        "witan_store_quota_used_bytes",
        "What counts towards the quota: history too, unless it makes way by itself.",
        () -> quota.data(view.get()).counted());
    gauge("witan_store_revision", "The latest revision.", () -> view.get().revision());
    gauge(
        "etcd_debugging_mvcc_current_revision",
        "The latest revision.",
        () -> view.get().revision());
    gauge(
        "etcd_debugging_mvcc_compact_revision",
        "The revision of the last compaction, or -1.",
        () -> view.get().compactRevision());
    gauge("etcd_debugging_mvcc_watcher_total", "Watchers at this member.", watches::watcherCount);
    gauge(
        "witan_log_last_term",
        "The term of the log's last entry, committed or not.",
        () -> status.get().lastEntry().getTerm());
    gauge(
        "witan_log_last_index",
        "The index of the log's last entry, committed or not.",
        () -> status.get().lastEntry().getIndex());
    gauge("witan_leases", "Leases that are alive.", () -> view.get().leaseCount());
    total(
        "etcd_server_proposals_committed_total",
        "The commit index.",
        () -> status.get().commitIndex());
    total(
        "etcd_server_proposals_applied_total",
        "The applied index.",
        () -> status.get().appliedIndex());
    GaugeWithCallback.builder()
        .name("witan_alarm_raised")
        .help("1 while any member has raised this alarm.")
        .labelNames("alarm")
        .callback(
            sample -> {
              for (AlarmType type : List.of(AlarmType.NOSPACE, AlarmType.CORRUPT))
                sample.call(Alarms.isRaised(view.get().alarms(), type) ? 1 : 0, type.name());
            })
        .register(registry);
    ProcessMetrics.builder().register(registry);
    JvmMemoryMetrics.builder().register(registry);
  }

  public void measureMemory(
      Supplier<StoreView> view, HeapShares heap, Quota quota, LongSupplier fileBytes) {
    gauge(
        "etcd_mvcc_db_total_size_in_bytes",
        "The store with its history, or its files if those are larger.",
        fileBytes::getAsLong);
    gauge(
        "witan_store_index_bytes",
        "The heap that the index takes, with its history.",
        () -> view.get().heapBytes());
    gauge(
        "witan_store_index_used_bytes",
        "What counts towards the index's share of the heap.",
        () -> quota.index(view.get()).counted());
    gauge(
        "witan_store_open_views",
        "Answers, backups and snapshots that are being read.",
        () -> view.get().readers().count());
    gauge(
        "witan_store_open_views_bytes",
        "The most heap that those keep alive.",
        () -> view.get().readers().heapBeside(view.get()));
    GaugeWithCallback.builder()
        .name("witan_heap_share_bytes")
        .help("How the heap is divided.")
        .labelNames("share")
        .callback(
            sample -> {
              for (HeapShares.Share share : HeapShares.Share.values())
                sample.call((double) heap.of(share), Ascii.toLowerCase(share.name()));
            })
        .register(registry);
  }

  public void count(MembershipOutcome outcome) {
    String reason =
        outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refused
            ? Ascii.toLowerCase(refused.reason().name())
            : "";
    outcomes.labelValues(RecentEvents.inLowerCase(outcome), reason).inc();
  }

  public Result<Answer> proposalEnded(Result<Answer> result) {
    pendingProposals.decrement();
    if (result instanceof Result.Failed<Answer> failed && MemberErrors.ALL.contains(failed.error()))
      failedProposals.inc();
    return result;
  }

  public static double secondsSince(long nanoTime) {
    return (System.nanoTime() - nanoTime) / 1e9;
  }

  public void gauge(String name, String help, DoubleSupplier value) {
    GaugeWithCallback.builder()
        .name(name)
        .help(help)
        .callback(sample -> sample.call(value.getAsDouble()))
        .register(registry);
  }

  private void total(String name, String help, LongSupplier value) {
    CounterWithCallback.builder()
        .name(name)
        .help(help)
        .callback(sample -> sample.call((double) value.getAsLong()))
        .register(registry);
  }

  Counter counter(String name, String help, String... labels) {
    return Counter.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .withoutExemplars()
        .register(registry);
  }

  private Histogram seconds(String name, String help, String... labels) {
    return histogram(name, help, 0.000125, 17, labels);
  }

  /** Each bucket's bound is twice that of the one before. */
  Histogram histogram(String name, String help, double firstBound, int buckets, String... labels) {
    return Histogram.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .classicOnly()
        .classicExponentialUpperBounds(firstBound, 2, buckets)
        .withoutExemplars()
        .register(registry);
  }
}
