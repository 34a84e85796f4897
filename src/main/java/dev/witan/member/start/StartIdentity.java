package dev.witan.member.start;

import dev.witan.wire.log.Configuration;

/** Who discovery has found that a starting member is to be. */
public sealed interface StartIdentity {
  /** Whoever its data directory says, or else its flags. With discovery that may be nobody. */
  record Recorded() implements StartIdentity {}

  /** A place for a blank directory, among founders or in a cluster. */
  record Assigned(Configuration seed, long memberId) implements StartIdentity {}

  /** The only voter of a cluster forced out of its data. */
  record Survivor() implements StartIdentity {}
}
