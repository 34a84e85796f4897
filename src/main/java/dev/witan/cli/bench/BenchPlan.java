package dev.witan.cli.bench;

import java.time.Duration;

/**
 * One run.
 *
 * @param watchers zero unless the workload is {@link Workload#WATCH}
 * @param writeLimit the bytes that its puts may add to the cluster's history
 */
public record BenchPlan(
    Workload workload,
    int callers,
    int connections,
    Duration warmUp,
    Duration length,
    int valueSize,
    int keys,
    int watchers,
    String prefix,
    long writeLimit) {}
