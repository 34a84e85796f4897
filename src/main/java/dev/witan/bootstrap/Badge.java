package dev.witan.bootstrap;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import dev.witan.bootstrap.Meeting.Card;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** A process's card and contact point, worn as cluster roles so that gossip carries them. */
record Badge(Card card, Contact contact) {
  List<String> roles() {
    return List.of(
        "name=" + card.name(),
        "peer-urls=" + card.peerUrls().stream().map(URI::toString).collect(joining(" ")),
        "contact=" + contact);
  }

  /** Empty for a node that is not a Witan process. */
  static Optional<Badge> of(Collection<String> roles) {
    try {
      List<URI> urls =
          Splitter.on(' ')
              .omitEmptyStrings()
              .splitToStream(value(roles, "peer-urls="))
              .map(URI::create)
              .toList();
      return Optional.of(
          new Badge(
              new Card(value(roles, "name="), urls), Contact.parse(value(roles, "contact="))));
    } catch (IllegalArgumentException | IllegalStateException malformed) {
      return Optional.empty();
    }
  }

  private static String value(Collection<String> roles, String prefix) {
    return roles.stream()
        .filter(role -> role.startsWith(prefix))
        .findFirst()
        .orElseThrow(IllegalArgumentException::new)
        .substring(prefix.length());
  }
}
