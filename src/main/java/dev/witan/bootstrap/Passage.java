package dev.witan.bootstrap;

import dev.witan.member.Member;
import dev.witan.peer.Transport;
import java.util.Optional;

/** The part that joining, and being joined, play in one life of a process. */
public interface Passage {
  /** What the life's member is to use in place of its own. */
  Transport transport();

  /** To be called before the member begins. */
  void board(Member member);

  /** Blocks until the life is to end for the reason returned, or needs no more steering. */
  Optional<Verdict> steer(Member member);
}
