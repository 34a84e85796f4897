package dev.witan.interop;

import static com.google.common.base.Preconditions.checkArgument;

import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.time.Instant;

/** One of a container's probes, with its period and thresholds, for one run of the container. */
final class Probe {
  private static final HttpClient CLIENT = Rest.builder().build();
  private static final Duration BETWEEN_TURNS = Duration.ofMillis(250);

  private final Tree spec;
  private final Container container;
  private Instant due;
  private Instant earliest;
  private int successes;
  private int failures;

  Probe(Container container, String kind) {
    this.container = container;
    spec = container.spec().at(kind);
    checkArgument(!exists() || spec.has("httpGet"), "The stand-in knows only httpGet: %s", spec);
    due = Instant.now().plusSeconds(spec.number("initialDelaySeconds"));
    earliest = due;
  }

  /**
   * A probe that has yet to pass also asks between its turns, where only a success counts. So a pod
   * has as long to fail as in Kubernetes, and nobody waits out a period for one that is well.
   */
  void runIfDue() {
    Instant now = Instant.now();
    boolean isDue = !now.isBefore(due);
    if (!exists() || now.isBefore(earliest) || (!isDue && passes())) return;
    earliest = now.plus(BETWEEN_TURNS);
    if (isDue) due = now.plusSeconds(spec.number("periodSeconds"));
    if (answers()) {
      successes++;
      failures = 0;
    } else if (isDue) {
      successes = 0;
      failures++;
    }
  }

  boolean passes() {
    return successes >= spec.number("successThreshold");
  }

  boolean fails() {
    return exists() && failures >= spec.number("failureThreshold");
  }

  /** Asks once, which counts for nothing. */
  boolean answers() {
    String url =
        container.url(spec.text("httpGet.scheme"), spec.text("httpGet.port"))
            + spec.text("httpGet.path");
    var rest = new Rest(CLIENT, Duration.ofSeconds(spec.number("timeoutSeconds")));
    try {
      return rest.call("GET", url, null).isOk();
    } catch (UncheckedIOException silent) {
      return false;
    }
  }

  private boolean exists() {
    return !spec.json().isJsonNull();
  }
}
