package dev.witan.cli.bench;

import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a run found. */
public record Figures(Calls warmUp, Calls measured, Optional<Events> events) {
  /** The failures that had one status code. */
  public record Fault(RpcError first, long count) {}

  /** The times are those of the calls that succeeded. */
  public record Latency(Duration p50, Duration p90, Duration p99, Duration p999, Duration max) {}

  /**
   * One stretch of calls.
   *
   * @param elapsed from the first call until the last had ended
   * @param latency empty if no call succeeded
   */
  public record Calls(
      long succeeded, List<Fault> faults, Duration elapsed, Optional<Latency> latency) {
    public long failed() {
      return faults.stream().mapToLong(Fault::count).sum();
    }
  }

  /**
   * The events of the measured puts.
   *
   * @param inTime those that had arrived when the last put ended
   * @param late those that arrived after that
   * @param missing how many short of one per watcher and acknowledged put, those of the warm-up too
   * @param faults why watchers or their streams ended
   */
  public record Events(long inTime, long late, long missing, List<Fault> faults) {}

  public double seconds() {
    return measured.elapsed().toNanos() / 1e9;
  }

  public boolean isFaultless() {
    return Stream.of(warmUp, measured).allMatch(calls -> calls.failed() == 0)
        && events.stream().allMatch(seen -> seen.missing() == 0 && seen.faults().isEmpty());
  }
}
