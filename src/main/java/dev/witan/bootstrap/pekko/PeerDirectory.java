package dev.witan.bootstrap.pekko;

import java.net.URI;
import java.util.List;

/** Tells which Witan processes are around. It may be wrong or late, so safety never rests on it. */
public interface PeerDirectory extends AutoCloseable {
  /** What a process says of itself. It stays the same for as long as the process lives. */
  record Announcement(String name, List<URI> peerUrls) {
    public Announcement {
      peerUrls = List.copyOf(peerUrls);
    }
  }

  /**
   * Who is around, and why there may be more.
   *
   * @param announcements of every process met, this one's too
   * @param doubts sentences fit for a log, naming cause and remedy. Empty only if the latest lookup
   *     is recent, succeeded and lists this process, and every contact point that it lists has
   *     announced itself
   */
  record KnownPeers(List<Announcement> announcements, List<String> doubts) {
    public KnownPeers {
      announcements = List.copyOf(announcements);
      doubts = List.copyOf(doubts);
    }
  }

  /** Never blocks. */
  KnownPeers knownPeers();

  /** Returns quickly, and leaves no thread or port. */
  @Override
  void close();
}
