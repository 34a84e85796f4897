package dev.witan.interop;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** What the stand-ins for Kubernetes did, to be read beside the pods' logs. */
final class Events {
  private final StringBuilder text = new StringBuilder();
  private final List<String> incidents = new CopyOnWriteArrayList<>();

  synchronized void note(String event) {
    text.append(Instant.now().truncatedTo(ChronoUnit.MILLIS) + " " + event + "\n");
  }

  /** Something that Kubernetes copes with, but that a sound pod gives it no cause for. */
  void incident(String event) {
    note(event);
    incidents.add(event);
  }

  List<String> incidents() {
    return List.copyOf(incidents);
  }

  @Override
  public synchronized String toString() {
    return text.toString();
  }
}
