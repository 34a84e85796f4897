package dev.witan.api.entity;

import dev.witan.api.Claim;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Flow;

/**
 * The way to one entity. It is cheap to make, and any thread may use it. Its stages complete
 * normally, on Witan's own threads, so chain nothing to them that blocks.
 */
public interface EntityRef<C, R> {
  String id();

  /**
   * Runs the command once. It is sent again through any failover until the client's timeout, under
   * one request id. Commands that are submitted side by side run in any order.
   */
  CompletionStage<Machines.Reply<R>> submit(C command);

  /**
   * The same under a request id of yours, which lets you repeat it after a failure or a crash. For
   * {@link EntityLimits#REQUEST_MEMORY}, the same user then gets the first outcome again.
   */
  CompletionStage<Machines.Reply<R>> submit(C command, String requestId);

  /**
   * Runs commands in their order, each once, and gives one reply for each. Those that wait go out
   * together, so it is far faster than one submit after another. A command that throws or finds no
   * space has a failure for its reply, and the next one runs. Any other failure fails the stream
   * with a {@link WitanException}, and no later command is sent.
   */
  Flow<C, Machines.Reply<R>, NotUsed> pipeline();

  /** Runs the handler on a state that holds every acknowledged command. It may not write. */
  CompletionStage<Machines.Reply<R>> query(C command);

  /** The same on what one member has, which needs no quorum and may be behind. */
  CompletionStage<Machines.Reply<R>> queryLocal(C command);

  /** A reference whose commands run only while the claim is held, and else fail with LEASE_GONE. */
  EntityRef<C, R> fencedBy(Claim claim);
}
