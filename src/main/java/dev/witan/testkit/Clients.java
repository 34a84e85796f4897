package dev.witan.testkit;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.client.grpc.ClientSystem;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.function.UnaryOperator;
import org.apache.pekko.actor.typed.ActorSystem;
import org.jspecify.annotations.Nullable;

/** A cluster's clients, and the actor system that they and the embedded protocols run in. */
final class Clients implements AutoCloseable {
  private final UnaryOperator<ClientSettings> access;
  private final Map<List<String>, Witan> shared = new HashMap<>();
  private final List<Witan> connected = new ArrayList<>();
  private @Nullable ActorSystem<Void> system;
  private boolean closed;

  Clients(UnaryOperator<ClientSettings> access) {
    this.access = access;
  }

  synchronized ActorSystem<Void> system() {
    if (closed) throw new IllegalStateException("The cluster has been closed.");
    if (system == null) system = ClientSystem.create("witan-test");
    return system;
  }

  ClientSettings settingsFor(List<String> endpoints) {
    return access.apply(ClientSettings.of(endpoints.toArray(String[]::new)));
  }

  /** One that a test has stopped is replaced. */
  synchronized Witan sharedFor(List<String> endpoints) {
    shared.values().removeIf(client -> client.stopped().toCompletableFuture().isDone());
    return shared.computeIfAbsent(endpoints, unused -> connect(settingsFor(endpoints)));
  }

  synchronized Witan connect(ClientSettings settings) {
    Witan client = Witan.connect(system(), settings);
    connected.add(client);
    return client;
  }

  synchronized void disconnect() {
    connected.stream().map(Witan::stop).toList().forEach(Clients::awaitEnd);
    connected.clear();
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (system == null) return;
    system.terminate();
    awaitEnd(system.getWhenTerminated());
  }

  /** How it ended is for the test to ask. */
  static void awaitEnd(CompletionStage<?> stage) {
    stage.handle((done, fault) -> true).toCompletableFuture().join();
  }
}
