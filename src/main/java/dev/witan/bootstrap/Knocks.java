package dev.witan.bootstrap;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Throwables;
import com.google.gson.JsonParser;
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
final class Knocks {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_BYTES = 1 << 20;

  /** What came of a knock. */
  sealed interface Answer {}

  /** Some nodes of its cluster, by their ids, or none while it is in no cluster. */
  record Nodes(Set<Long> uids) implements Answer {}

  /** The reason is a clause, followed by the remedy. It is vacant if nothing listens there. */
  record Failed(String reason, boolean vacant) implements Answer {}

  private record Knock(long startedAt, CompletableFuture<Answer> answer) {}

  private final ActorSystem system;
  private final Venue venue;
  private final Map<Contact, Knock> knocks = new HashMap<>();
  private final Map<Contact, Answer> answers = new HashMap<>();

  Knocks(ActorSystem system, Venue venue) {
    this.system = system;
    this.venue = venue;
  }

  /** Keeps knocking at these contact points, and forgets all others. */
  void advance(Set<Contact> contacts, Duration pause) {
    knocks.keySet().retainAll(contacts);
    answers.keySet().retainAll(contacts);
    long now = System.nanoTime();
    for (Contact contact : contacts) {
      Knock last = knocks.get(contact);
      if (last != null) {
        Duration age = Duration.ofNanos(now - last.startedAt());
        if (age.compareTo(TIMEOUT) > 0) last.answer().complete(silent("no answer came in time"));
        if (!last.answer().isDone()) continue;
        answers.put(contact, last.answer().join());
        if (age.compareTo(pause) < 0) continue;
      }
      knocks.put(contact, new Knock(now, knock(contact)));
    }
  }

  /** So that what was learned of one process is not taken for news of the next. */
  void forget(Contact contact) {
    knocks.remove(contact);
    answers.remove(contact);
  }

  Optional<Answer> answer(Contact contact) {
    return Optional.ofNullable(answers.get(contact));
  }

  private CompletableFuture<Answer> knock(Contact contact) {
    return Http.get(system)
        .singleRequest(HttpRequest.GET(venue.seedNodesUrl(contact)))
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
        venue.usesTls()
            ? "it broke off the connection. If it refuses our peer certificate, its own log says why."
            : "it broke off the connection. If it uses TLS, give all members https:// peer URLs.",
        false);
  }

  private static Answer silent(String cause) {
    return new Failed(cause + ". Check that it runs, and that its port can be reached.", false);
  }
}
