package dev.witan.interop;

import static java.time.temporal.ChronoUnit.SECONDS;
import static java.util.stream.Collectors.joining;

import dev.witan.support.Program;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;

/** Keeps one pod's process running, probes it and ends it, with or without an API server. */
final class Pod implements AutoCloseable {
  private static final Duration BACK_OFF = Duration.ofSeconds(10);

  private final KubeApi api;
  private final Container container;
  private final BiFunction<Container, Map<String, String>, ProcessBuilder> runtime;
  private final Events events;
  private final List<Program> runs = new CopyOnWriteArrayList<>();
  private final Loop loop;

  private Map<String, String> environment;
  private Probe startup;
  private Probe liveness;
  private Probe readiness;
  private Instant nextStart = Instant.MIN;
  private boolean asked;

  private volatile Program process;
  private volatile Program killed;
  private volatile Instant readySince;
  private volatile Instant deadline;
  private volatile boolean ended;
  private volatile boolean restarts = true;

  Pod(
      KubeApi api,
      Container container,
      BiFunction<Container, Map<String, String>, ProcessBuilder> runtime,
      Events events) {
    this.api = api;
    this.container = container;
    this.runtime = runtime;
    this.events = events;
    environment = container.environment(api);
    loop = new Loop(Duration.ofMillis(100), this::step, e -> events.incident(name() + ": " + e));
  }

  String name() {
    return container.pod().name();
  }

  Container container() {
    return container;
  }

  boolean isRunning() {
    Program now = process;
    return now != null && now.isAlive() && !now.equals(killed);
  }

  boolean isLive() {
    return isRunning() && new Probe(container, "livenessProbe").answers();
  }

  boolean isReady() {
    return isRunning() && readySince != null;
  }

  boolean isTerminating() {
    return deadline != null;
  }

  boolean hasEnded() {
    return ended;
  }

  int starts() {
    return runs.size();
  }

  String log() {
    return runs.stream().map(run -> run.out() + run.err()).collect(joining("(restarted)\n"));
  }

  /** SIGKILL without warning. The container restarts, unless its pod is terminating. */
  void kill() {
    Program victim = process;
    if (victim == null) return;
    killed = victim;
    victim.kill();
    events.note(name() + " is killed");
  }

  /** Likewise, but this pod never runs again. */
  void crashForGood() {
    restarts = false;
    kill();
  }

  void terminate(Duration grace) {
    if (deadline == null) deadline = Instant.now().plus(grace);
  }

  /** For the API server, which derives a Service's endpoints and a rollout's pace from it. */
  Map<String, Object> status() {
    Instant since = readySince;
    var ready =
        since == null
            ? Map.of("type", "Ready", "status", "False")
            : Map.of("type", "Ready", "status", "True", "lastTransitionTime", since.toString());
    Map<String, Object> state =
        isRunning()
            ? Map.of("running", Map.of())
            : Map.of("waiting", Map.of("reason", "ContainerCreating"));
    var ofContainer =
        Map.of(
            "name",
            container.spec().text("name"),
            "ready",
            since != null,
            "restartCount",
            Math.max(0, starts() - 1),
            "state",
            state);
    return Map.of(
        "phase", runs.isEmpty() ? "Pending" : "Running",
        "podIP", container.address(),
        "podIPs", List.of(Map.of("ip", container.address())),
        "conditions", List.of(ready),
        "containerStatuses", List.of(ofContainer));
  }

  private void step() {
    if (process != null && !process.isAlive()) exited();
    if (isTerminating()) stop();
    else if (process != null) probe();
    else if (restarts && Instant.now().isAfter(nextStart)) start();
  }

  private void start() {
    try {
      if (!runs.isEmpty()) environment = container.environment(api);
    } catch (UncheckedIOException down) {
      events.note(name() + " keeps its last environment");
    }
    startup = new Probe(container, "startupProbe");
    liveness = new Probe(container, "livenessProbe");
    readiness = new Probe(container, "readinessProbe");
    process = Program.start(runtime.apply(container, environment));
    runs.add(process);
    events.note(name() + " starts on " + container.address());
  }

  private void probe() {
    if (!startup.passes()) startup.runIfDue();
    if (startup.passes()) {
      liveness.runIfDue();
      readiness.runIfDue();
      if (readiness.passes() && readySince == null) {
        readySince = Instant.now().truncatedTo(SECONDS);
        events.note(name() + " is ready");
      } else if (readiness.fails() && readySince != null) {
        readySince = null;
        events.note(name() + " is not ready");
      }
    }
    if ((startup.fails() || liveness.fails()) && isRunning()) {
      events.incident(name() + " failed its startup or liveness probe");
      kill();
    }
  }

  private void stop() {
    if (process == null) {
      ended = true;
    } else if (!asked) {
      asked = true;
      process.askToStop();
      events.note(name() + " gets SIGTERM");
    } else if (Instant.now().isAfter(deadline) && isRunning()) {
      events.incident(name() + " outlasted its grace period");
      kill();
    }
  }

  private void exited() {
    int status = process.awaitExit().status();
    // 143 is how a JVM reports a SIGTERM that it left to its shutdown hooks.
    boolean expected = process.equals(killed) || (asked && (status == 0 || status == 143));
    if (expected) {
      events.note(name() + " exits with " + status);
    } else {
      events.incident(name() + " exits by itself with " + status);
      nextStart = Instant.now().plus(BACK_OFF);
    }
    readySince = null;
    process = null;
  }

  @Override
  public void close() {
    loop.close();
    runs.forEach(Program::close);
  }
}
