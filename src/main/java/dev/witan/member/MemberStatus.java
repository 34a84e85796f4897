package dev.witan.member;

import dev.witan.wire.log.Configuration;

/**
 * One member's picture of the cluster.
 *
 * @param leader 0 if none is known
 * @param configuration the latest one known to be committed
 */
public record MemberStatus(
    long id,
    long term,
    long leader,
    long commitIndex,
    long appliedIndex,
    Configuration configuration) {
  static final MemberStatus UNKNOWN =
      new MemberStatus(0, 0, 0, 0, 0, Configuration.getDefaultInstance());

  public boolean isRemoved() {
    return configuration.getRemovedList().contains(id);
  }
}
