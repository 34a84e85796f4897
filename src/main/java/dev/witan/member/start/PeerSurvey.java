package dev.witan.member.start;

import com.google.common.base.Throwables;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersQuery;
import dev.witan.wire.peer.MembersReply;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;

/**
 * What peers know of their cluster, asked before this member has begun.
 *
 * @param answers by member id
 * @param failures one for each URL that gave no answer in time
 */
record PeerSurvey(Map<Long, MembersReply> answers, List<Throwable> failures) {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** Blocks. */
  static PeerSurvey of(Resources resources, Stream<URI> peers) {
    Envelope query =
        Envelope.newBuilder().setMembersQuery(MembersQuery.getDefaultInstance()).build();
    var asked =
        peers
            .filter(url -> !resources.settings().initialAdvertisePeerUrls().contains(url))
            .map(url -> resources.transport().ask(url, query, TIMEOUT).toCompletableFuture())
            .toList();
    var survey = new PeerSurvey(new HashMap<>(), new ArrayList<>());
    for (var question : asked) {
      try {
        Envelope answer = question.join();
        if (answer.getMembersReply().getConfiguration().getClusterId() != 0)
          survey.answers.putIfAbsent(answer.getFrom(), answer.getMembersReply());
      } catch (CompletionException e) {
        survey.failures.add(Objects.requireNonNull(e.getCause()));
      }
    }
    return survey;
  }

  /** Why TLS failed, wherever it did. Something runs there, and cannot be asked. */
  List<String> tlsFailures() {
    return failures.stream()
        .map(Throwables::getRootCause)
        .filter(SSLException.class::isInstance)
        .map(Throwable::getMessage)
        .toList();
  }
}
