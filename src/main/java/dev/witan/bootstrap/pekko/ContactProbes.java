package dev.witan.bootstrap.pekko;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Throwables;
import com.google.gson.JsonParser;
import dev.witan.bootstrap.Causes;
import dev.witan.tls.Tls;
import java.net.ConnectException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;

/**
 * Asks contact points which Pekko cluster they are in. Bootstrap stops asking once it has joined,
 * and tells nobody why one fails. One thread drives it.
 */
final class ContactProbes {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_BYTES = 1 << 20;

  /** What came of a probe. */
  sealed interface Answer {}

  /** Some nodes of its cluster, by their ids, or none while it is in no cluster. */
  record Nodes(Set<Long> uids) implements Answer {}

  /** The reason is a clause, followed by the remedy. It is refused if nothing listens there. */
  record Failed(String reason, boolean refused) implements Answer {}

  private record Probe(long startedAt, CompletableFuture<Answer> answer) {}

  private final ActorSystem system;
  private final ClusterSystemFactory factory;
  private final Map<ContactPoint, Probe> probes = new HashMap<>();
  private final Map<ContactPoint, Answer> answers = new HashMap<>();

  ContactProbes(ActorSystem system, ClusterSystemFactory factory) {
    this.system = system;
    this.factory = factory;
  }

  /** Keeps probing these contact points, and forgets all others. */
  void advance(Set<ContactPoint> contacts, Duration pause) {
    probes.keySet().retainAll(contacts);
    answers.keySet().retainAll(contacts);
    long now = System.nanoTime();
    for (ContactPoint contact : contacts) {
      Probe last = probes.get(contact);
      if (last != null) {
        Duration age = Duration.ofNanos(now - last.startedAt());
        if (age.compareTo(TIMEOUT) > 0) last.answer().complete(silent("no answer came in time"));
        if (!last.answer().isDone()) continue;
        answers.put(contact, last.answer().join());
        if (age.compareTo(pause) < 0) continue;
      }
      probes.put(contact, new Probe(now, probe(contact)));
    }
  }

  /** So that what was learned of one process is not taken for news of the next. */
  void forget(ContactPoint contact) {
    probes.remove(contact);
    answers.remove(contact);
  }

  Optional<Answer> answer(ContactPoint contact) {
    return Optional.ofNullable(answers.get(contact));
  }

  private CompletableFuture<Answer> probe(ContactPoint contact) {
    return Http.get(system)
        .singleRequest(HttpRequest.GET(factory.seedNodesUrl(contact)))
        .thenComposeAsync(this::read, system.getDispatcher())
        .exceptionallyAsync(this::explain, system.getDispatcher())
        .toCompletableFuture();
  }

  private CompletionStage<Answer> read(HttpResponse response) {
    return response
        .entity()
        .toStrict(TIMEOUT.toMillis(), MAX_BYTES, system)
        .thenApplyAsync(
            body -> parse(response.status().intValue(), body.getData().utf8String()),
            system.getDispatcher());
  }

  private static Answer parse(int status, String body) {
    if (status == 404)
      return new Failed(
          "it has another --initial-cluster-token, or is not Witan. Give all the same token, or keep it out of what discovery lists.",
          false);
    if (status != 200) return silent("it answered with HTTP status " + status);
    return new Nodes(
        JsonParser.parseString(body).getAsJsonObject().getAsJsonArray("seedNodes").asList().stream()
            .map(node -> node.getAsJsonObject().get("nodeUid").getAsLong())
            .collect(toSet()));
  }

  private Answer explain(Throwable failure) {
    Optional<String> tls = Tls.fault(failure);
    if (tls.isPresent()) return new Failed("TLS failed: " + tls.get(), false);
    String cause = Causes.of(failure);
    if (Throwables.getRootCause(failure) instanceof ConnectException && cause.contains("refused"))
      return new Failed("nothing listens there. Start it, or check its --discovery-port.", true);
    if (Throwables.getCausalChain(failure).stream()
        .anyMatch(each -> String.valueOf(each.getMessage()).contains("[Connect(")))
      return silent(cause);
    return new Failed(
        factory.usesTls()
            ? "it broke off the connection. If it refuses our peer certificate, its own log says why."
            : "it broke off the connection. If it uses TLS, give all members https:// peer URLs.",
        false);
  }

  private static Answer silent(String cause) {
    return new Failed(cause + ". Check that it runs, and that its port can be reached.", false);
  }
}
