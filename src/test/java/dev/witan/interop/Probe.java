package dev.witan.interop;

import static com.google.common.base.Preconditions.checkArgument;

import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.time.Instant;

/** One of a container's probes, with its period and thresholds, for one run of the container. */
final class Probe {
  private static final HttpClient CLIENT = Rest.builder().build();

  private final Tree spec;
  private final Container container;
  private Instant due;
  private int successes;
  private int failures;

  Probe(Container container, String kind) {
    this.container = container;
    spec = container.spec().at(kind);
    checkArgument(!exists() || spec.has("httpGet"), "The stand-in knows only httpGet: %s", spec);
    due = Instant.now().plusSeconds(spec.number("initialDelaySeconds"));
  }

  void runIfDue() {
    if (!exists() || Instant.now().isBefore(due)) return;
    due = Instant.now().plusSeconds(spec.number("periodSeconds"));
    boolean good = answers();
    successes = good ? successes + 1 : 0;
    failures = good ? 0 : failures + 1;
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
