package dev.witan.bootstrap;

import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.member.Member;
import dev.witan.peer.Transport;
import java.util.Optional;

/** The part that joining, and being joined, play in one run of a process. */
public interface JoinStrategy {
  /** What the run's member is to use in place of its own. */
  Transport transport();

  /** To be called before the member begins. */
  void attach(Member member);

  /** Blocks until the run is to end for the reason returned, or needs no more steering. */
  Optional<BootstrapAction> steer(Member member);
}
