package dev.witan.cli.bench;

import static dev.witan.cli.shell.Words.count;
import static java.util.Locale.ROOT;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.witan.member.observe.MemberLog;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A run's figures, for people and for programs. It is complete unless it was cut short. */
record BenchReport(BenchPlan plan, Figures figures, boolean complete) {
  String text() {
    Figures.Calls calls = figures.measured();
    var lines = new ArrayList<String>();
    lines.add(
        String.format(
            ROOT,
            "Workload  %s: %s, %s, %s, values of %s%s",
            plan.workload().word(),
            count(plan.callers(), "caller"),
            count(plan.connections(), "connection"),
            count(plan.keys(), "key"),
            count(plan.valueSize(), "byte"),
            plan.watchers() == 0 ? "" : ", " + count(plan.watchers(), "watcher")));
    figures.events().map(this::eventsLine).ifPresent(lines::add);
    lines.add(
        String.format(
            ROOT,
            "Rate      %,.0f %s/s (%,d in %.2f s%s)",
            rate(calls.succeeded()),
            plan.workload().calls,
            calls.succeeded(),
            figures.seconds(),
            complete ? "" : ", cut short"));
    calls.latency().map(BenchReport::latencyLine).ifPresent(lines::add);
    lines.add(String.format(ROOT, "Failed    %,d", calls.failed()));
    calls.faults().forEach(fault -> lines.add(faultLine(fault, "")));
    figures.warmUp().faults().forEach(fault -> lines.add(faultLine(fault, " in the warm-up")));
    for (Figures.Fault fault : figures.events().map(Figures.Events::faults).orElse(List.of()))
      lines.add(faultLine(fault, " of watches"));
    return String.join("\n", lines);
  }

  String json() {
    var json = new JsonObject();
    json.addProperty("workload", plan.workload().word());
    json.addProperty("callers", plan.callers());
    json.addProperty("connections", plan.connections());
    json.addProperty("keys", plan.keys());
    json.addProperty("value_size", plan.valueSize());
    json.addProperty("complete", complete);
    json.addProperty("seconds", figures.seconds());
    json.addProperty("per_second", rate(figures.measured().succeeded()));
    addCounts(json, figures.measured());
    figures.measured().latency().ifPresent(times -> json.add("latency_ms", json(times)));
    json.add("warm_up", addCounts(new JsonObject(), figures.warmUp()));
    figures.events().ifPresent(events -> json.add("events", json(events)));
    return json.toString();
  }

  private JsonObject json(Figures.Events events) {
    var json = new JsonObject();
    json.addProperty("watchers", plan.watchers());
    json.addProperty("per_second", rate(events.inTime()));
    json.addProperty("in_time", events.inTime());
    json.addProperty("late", events.late());
    json.addProperty("missing", events.missing());
    json.add("errors", json(events.faults()));
    return json;
  }

  private static JsonObject json(Figures.Latency times) {
    var json = new JsonObject();
    json.addProperty("p50", millis(times.p50()));
    json.addProperty("p90", millis(times.p90()));
    json.addProperty("p99", millis(times.p99()));
    json.addProperty("p999", millis(times.p999()));
    json.addProperty("max", millis(times.max()));
    return json;
  }

  private static JsonArray json(List<Figures.Fault> faults) {
    var errors = new JsonArray();
    for (Figures.Fault fault : faults) {
      var json = new JsonObject();
      json.addProperty("code", fault.first().code().name());
      json.addProperty("count", fault.count());
      json.addProperty("first", fault.first().message());
      errors.add(json);
    }
    return errors;
  }

  private static JsonObject addCounts(JsonObject json, Figures.Calls calls) {
    json.addProperty("succeeded", calls.succeeded());
    json.addProperty("failed", calls.failed());
    json.add("errors", json(calls.faults()));
    return json;
  }

  private String eventsLine(Figures.Events events) {
    return String.format(
        ROOT,
        "Events    %,.0f/s (%,d in time, %,d late, %,d missing)",
        rate(events.inTime()),
        events.inTime(),
        events.late(),
        events.missing());
  }

  private static String latencyLine(Figures.Latency times) {
    return String.format(
        ROOT,
        "Latency   p50 %.2f, p90 %.2f, p99 %.2f, p99.9 %.2f, max %.2f ms",
        millis(times.p50()),
        millis(times.p90()),
        millis(times.p99()),
        millis(times.p999()),
        millis(times.max()));
  }

  private static String faultLine(Figures.Fault fault, String where) {
    String first = MemberLog.escape(fault.first().message());
    return String.format(
        ROOT,
        "          %,d %s%s, the first: %s",
        fault.count(),
        fault.first().code(),
        where,
        first);
  }

  private double rate(long count) {
    return count == 0 ? 0 : count / figures.seconds();
  }

  private static double millis(Duration time) {
    return time.toNanos() / 1e6;
  }
}
