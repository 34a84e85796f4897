package dev.witan.member;

import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersQuery;
import dev.witan.wire.peer.MembersReply;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Asks peers what they know of their cluster, before this member has begun. */
final class Survey {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  private Survey() {}

  /** Blocks. The answers are by member id, and leave out those who do not answer in time. */
  static Map<Long, MembersReply> of(Resources resources, Stream<URI> peers) {
    Envelope query =
        Envelope.newBuilder().setMembersQuery(MembersQuery.getDefaultInstance()).build();
    var answers =
        peers
            .filter(url -> !resources.settings().initialAdvertisePeerUrls().contains(url))
            .map(
                url ->
                    resources
                        .transport()
                        .ask(url, query, TIMEOUT)
                        .exceptionally(silence -> Envelope.getDefaultInstance()))
            .toList();
    return answers.stream()
        .map(answer -> answer.toCompletableFuture().join())
        .filter(answer -> answer.getMembersReply().getConfiguration().getClusterId() != 0)
        .collect(
            Collectors.toMap(Envelope::getFrom, Envelope::getMembersReply, (one, other) -> one));
  }
}
