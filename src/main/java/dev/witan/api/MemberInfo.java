package dev.witan.api;

import java.net.URI;
import java.util.List;

/**
 * A member of the cluster.
 *
 * @param id unsigned; etcdctl prints it in hexadecimal
 * @param name empty, like the client URLs, until the member has started
 */
public record MemberInfo(
    long id, String name, List<URI> peerUrls, List<URI> clientUrls, Role role) {
  /** A member's part in elections and commits. */
  public enum Role {
    VOTER,
    /** Replicates, and does not vote until it is promoted. */
    LEARNER,
    /** A learner that was added as a voter. The leader promotes it once it has caught up. */
    JOINING
  }

  public MemberInfo {
    peerUrls = List.copyOf(peerUrls);
    clientUrls = List.copyOf(clientUrls);
  }

  /**
   * Reads a peer URL into the one spelling under which the cluster records it.
   *
   * @throws IllegalArgumentException naming cause and remedy, if it is not a usable peer URL
   */
  public static URI peerUrl(String text) {
    return Urls.parse(text.strip(), IllegalArgumentException::new);
  }
}
