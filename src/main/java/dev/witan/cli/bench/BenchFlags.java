package dev.witan.cli.bench;

import static dev.witan.cli.shell.Syntax.option;

import com.google.common.collect.Maps;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** The flags and help of {@code witan bench}. */
public final class BenchFlags {
  private static final int SECONDS = 5;
  private static final int VALUE_SIZE = 256;
  private static final int KEYS = 100_000;
  private static final int WATCHERS = 1000;
  private static final String PREFIX = "/witan-bench/";

  /** Half of etcd's default quota. */
  private static final int WRITE_LIMIT_MIB = 1024;

  private static final int MAX_SECONDS = 1_000_000;

  /** Calls under way are all that a run holds in memory. */
  private static final long MAX_MIB_UNDER_WAY = 256;

  private BenchFlags() {}

  public static CommandLine syntax() {
    List<OptionSpec> options =
        List.of(
            option("--callers", "N", "Calls under way at once. Default: by workload"),
            option(
                "--connections", "N", "Dealt out over the endpoints in turn. Default: by workload"),
            option("--seconds", "SECONDS", "How long to measure. Default: " + SECONDS),
            option("--warm-up", "SECONDS", "How long to run before that. Default: by workload"),
            option("--value-size", "BYTES", "The size of each value. Default: " + VALUE_SIZE),
            option("--keys", "N", "How many keys to choose from. Default: " + KEYS),
            option("--watchers", "N", "For watch; each watches every key. Default: " + WATCHERS),
            option("--prefix", "PREFIX", "Where to write. It must hold no key. Default: " + PREFIX),
            option(
                "--write-limit",
                "MIB",
                "Stop once the puts add up to this. Default: " + WRITE_LIMIT_MIB));
    return new Usage("bench", "[WORKLOAD]")
        .flags(options)
        .asClient()
        .about(
            "Measure a cluster of Witan, etcd or any other server of etcd's v3 protocol.",
            "It writes only under --prefix, and deletes its keys at the end and on Ctrl-C.",
            "",
            "Workloads:                                  callers  connections  warm-up",
            row(Workload.PUT, "Puts (the default)"),
            row(Workload.GET, "Linearizable gets"),
            row(Workload.ONE_CALLER, "Puts, one after another"),
            row(Workload.WATCH, "Events to watchers of the puts"))
        .examples(
            "witan bench --endpoints 10.0.0.1:2379,10.0.0.2:2379,10.0.0.3:2379",
            "witan bench get --keys 1000 --seconds 30 --json",
            "witan bench watch --endpoints https://m1:2379 --cacert ca.crt --user root")
        .exit(Exit.OK, "Measured, and nothing failed")
        .exit(Exit.FAILED, "Could not run, finish or clean up")
        .exit(Exit.FOUND_FAULTS, "Measured, but calls failed or events are missing")
        .exit(Exit.INTERRUPTED, "Interrupted")
        .syntax();
  }

  static BenchPlan plan(ParseResult arguments) {
    Workload workload = workload(arguments.matchedPositionalValue(0, Workload.PUT.word()));
    if (workload != Workload.WATCH && arguments.hasMatchedOption("--watchers"))
      throw new UsageException(
          "--watchers is only for witan bench watch. Add that word, or drop the flag.");
    String prefix = arguments.matchedOptionValue("--prefix", PREFIX);
    if (prefix.isEmpty())
      throw new UsageException(
          "--prefix is empty, which means every key. Give one such as " + PREFIX);
    var plan =
        new BenchPlan(
            workload,
            number(arguments, "--callers", workload.callers, 1, 10_000),
            number(arguments, "--connections", workload.connections, 1, 1000),
            seconds(arguments, "--warm-up", workload.warmUpSeconds, 0),
            seconds(arguments, "--seconds", SECONDS, 0.1),
            number(arguments, "--value-size", VALUE_SIZE, 0, 32 << 20),
            number(arguments, "--keys", KEYS, 1, 10_000_000),
            workload == Workload.WATCH ? number(arguments, "--watchers", WATCHERS, 1, 100_000) : 0,
            prefix,
            (long) number(arguments, "--write-limit", WRITE_LIMIT_MIB, 1, Integer.MAX_VALUE) << 20);
    if ((long) plan.callers() * plan.valueSize() > MAX_MIB_UNDER_WAY << 20)
      throw new UsageException(
          "--callers times --value-size is more than %d MiB. Lower one of them."
              .formatted(MAX_MIB_UNDER_WAY));
    return plan;
  }

  private static Workload workload(String word) {
    Map<String, Workload> byWord = Maps.uniqueIndex(List.of(Workload.values()), Workload::word);
    Workload workload = byWord.get(word);
    if (workload == null)
      throw new UsageException(
          "Unknown workload \"%s\". Use one of: %s."
              .formatted(word, String.join(", ", byWord.keySet())));
    return workload;
  }

  private static String row(Workload workload, String description) {
    return "  %-11s %-30s %6d %12d %6d s"
        .formatted(
            workload.word(),
            description,
            workload.callers,
            workload.connections,
            workload.warmUpSeconds);
  }

  private static int number(ParseResult arguments, String flag, int fallback, int min, int max) {
    return OptionValue.ofFlag(flag, arguments, fallback).intIn(min, max);
  }

  private static Duration seconds(ParseResult arguments, String flag, int fallback, double min) {
    OptionValue given = OptionValue.ofFlag(flag, arguments, fallback);
    // Java's own syntax would read 1d as one second.
    double seconds =
        given.text().matches("\\d+|\\d*\\.\\d+") ? Double.parseDouble(given.text()) : -1;
    if (seconds < min || seconds > MAX_SECONDS)
      throw given.invalid("Give a number of seconds from %s to %d.".formatted(min, MAX_SECONDS));
    return Duration.ofMillis(Math.round(seconds * 1000));
  }
}
