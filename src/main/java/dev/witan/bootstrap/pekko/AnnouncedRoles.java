package dev.witan.bootstrap.pekko;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import dev.witan.bootstrap.pekko.PeerDirectory.Announcement;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** A process's announcement and contact point, as cluster roles so that gossip carries them. */
record AnnouncedRoles(Announcement announcement, ContactPoint contact) {
  List<String> roles() {
    return List.of(
        "name=" + announcement.name(),
        "peer-urls=" + announcement.peerUrls().stream().map(URI::toString).collect(joining(" ")),
        "contact=" + contact);
  }

  /** Empty for a node that is not a Witan process. */
  static Optional<AnnouncedRoles> of(Collection<String> roles) {
    try {
      List<URI> urls =
          Splitter.on(' ')
              .omitEmptyStrings()
              .splitToStream(value(roles, "peer-urls="))
              .map(URI::create)
              .toList();
      return Optional.of(
          new AnnouncedRoles(
              new Announcement(value(roles, "name="), urls),
              ContactPoint.parse(value(roles, "contact="))));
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
