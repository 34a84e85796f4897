package dev.witan.member.start;

import com.google.common.collect.Maps;
import dev.witan.api.Settings;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The founders as the flags give them. */
public final class InitialCluster {
  private InitialCluster() {}

  public static Map<String, List<String>> peerUrls(Settings settings) {
    return Maps.transformValues(settings.initialCluster(), Enrolment::strings);
  }

  /** Why the flags give this member no place among them, with the remedy. */
  public static Optional<String> fault(Settings settings) {
    if (settings.isSet("discovery-srv") && !settings.isSet("initial-cluster"))
      return Optional.of(
          "Only witan server reads discovery-srv, so this member would found a cluster alone. Use initial-cluster, join or discovery.");
    List<URI> listed = settings.initialCluster().get(settings.name());
    if (listed == null) {
      return Optional.of(
          "--initial-cluster names %s, but not this member, %s. Add it there, or correct --name."
              .formatted(String.join(", ", settings.initialCluster().keySet()), settings.name()));
    }
    if (Set.copyOf(listed).equals(Set.copyOf(settings.initialAdvertisePeerUrls())))
      return Optional.empty();
    return Optional.of(
        "--initial-cluster gives member %s the peer URLs %s, but --initial-advertise-peer-urls is %s. Make them the same."
            .formatted(settings.name(), listed, settings.initialAdvertisePeerUrls()));
  }
}
