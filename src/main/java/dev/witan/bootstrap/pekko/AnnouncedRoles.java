package dev.witan.bootstrap.pekko;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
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
      List<String> urls =
          Splitter.on(' ').omitEmptyStrings().splitToList(value(roles, "peer-urls="));
      var announcement =
          new Announcement(value(roles, "name="), Lists.transform(urls, URI::create));
      return Optional.of(
          new AnnouncedRoles(announcement, ContactPoint.parse(value(roles, "contact="))));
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
