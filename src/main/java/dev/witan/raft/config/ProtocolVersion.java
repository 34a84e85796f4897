package dev.witan.raft.config;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Envelope;

/**
 * Which rules for applying entries a program knows, and which a cluster uses. Members publish
 * theirs, and the leader logs a higher one once all have it. Whatever changes how entries are
 * applied needs a new version, and may be proposed only where that is in effect.
 */
public final class ProtocolVersion {
  /** Version 2 adds {@code Configuration.founded_at_micros}, entities, and a time on entries. */
  public static final int LATEST = 2;

  /** Its messages and configurations name no version. */
  private static final int FIRST = 1;

  private ProtocolVersion() {}

  public static int inEffect(Configuration configuration) {
    return Math.max(FIRST, configuration.getProtocolVersion());
  }

  /** Whether the log may hold times, and the commands of entities, topics and retirement. */
  public static boolean hasEntities(Configuration configuration) {
    return inEffect(configuration) >= 2;
  }

  public static int of(Profile profile) {
    return Math.max(FIRST, profile.getProtocolVersion());
  }

  public static int of(Envelope envelope) {
    return Math.max(FIRST, envelope.getProtocolVersion());
  }

  /** With the highest version that every member has, or the same object if that is in effect. */
  public static Configuration raised(Configuration configuration) {
    int common = Integer.MAX_VALUE;
    for (Peer member : configuration.getMembersList())
      common = Math.min(common, of(member.getProfile()));
    return common > inEffect(configuration)
        ? configuration.toBuilder().setProtocolVersion(common).build()
        : configuration;
  }
}
