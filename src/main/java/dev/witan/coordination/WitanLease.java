package dev.witan.coordination;

import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.coordination.lease.LeaseSettings;
import org.apache.pekko.coordination.lease.javadsl.Lease;

/**
 * Pekko's lease, kept in Witan. Pekko makes it from the section {@code witan-lease}. All leases of
 * one section share one of Witan's, so a thousand cost one renewal.
 */
public final class WitanLease extends Lease {

  private final LeaseSettings settings;
  private final KeyHold hold;
  private final ShardLeaseRelease shard;

  /**
   * For Pekko's {@code LeaseProvider} to call.
   *
   * @throws dev.witan.api.WitanException if the section is wrong, naming cause and remedy
   */
  public WitanLease(LeaseSettings settings, ExtendedActorSystem system) {
    this.settings = settings;
    hold =
        Session.of(Adapter.toTyped(system), settings)
            .hold(settings.leaseName(), settings.ownerName());
    shard = new ShardLeaseRelease(system, settings.leaseName(), hold);
  }

  @Override
  public LeaseSettings getSettings() {
    return settings;
  }

  @Override
  public CompletionStage<Boolean> acquire() {
    return acquire(cause -> {});
  }

  /** If the lease is lost, each callback given since it was won is called once. */
  @Override
  public CompletionStage<Boolean> acquire(Consumer<Optional<Throwable>> leaseLostCallback) {
    shard.renew();
    return hold.acquire(leaseLostCallback);
  }

  @Override
  public CompletionStage<Boolean> release() {
    return hold.release();
  }

  /** Turns false before Witan can give the lease to another, even if this process was paused. */
  @Override
  public boolean checkLease() {
    return fencingToken().isPresent();
  }

  /**
   * Higher at each win than at any before, by whichever owner, and empty unless the lease is held.
   * A pause can come just after a check, so let whatever is written to refuse a token lower than
   * one it has seen.
   */
  public OptionalLong fencingToken() {
    return hold.fencingToken();
  }
}
