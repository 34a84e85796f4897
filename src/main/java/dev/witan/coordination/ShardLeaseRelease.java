package dev.witan.coordination;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import java.net.URLEncoder;
import org.apache.pekko.actor.ActorPath;
import org.apache.pekko.actor.ActorRef;
import org.apache.pekko.actor.EmptyLocalActorRef;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.stream.WatchedActorTerminatedException;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;

/**
 * Releases a shard's lease once the shard has stopped, and so its entities too. A shard of Pekko
 * 1.2 never does, so after a rebalance it could not start on its new node while the old one lived.
 */
final class ShardLeaseRelease {
  private static final String GUARDIAN = "pekko.cluster.sharding.guardian-name";

  private final ExtendedActorSystem system;
  private final String leaseName;
  private final KeyHold hold;
  private @Nullable ActorRef shard;

  ShardLeaseRelease(ExtendedActorSystem system, String leaseName, KeyHold hold) {
    this.system = system;
    this.leaseName = leaseName;
    this.hold = hold;
  }

  /** Call this before each acquisition. It does nothing unless the lease is a local shard's. */
  synchronized void renew() {
    ActorRef found = find();
    if (found == null || found.equals(shard)) return;
    shard = found;
    var unused =
        Source.never()
            .watch(found)
            .run(system)
            .whenComplete(
                (done, end) -> {
                  if (Throwables.getRootCause(end) instanceof WatchedActorTerminatedException)
                    stopped(found);
                });
  }

  /** The shard's successor on this node may have taken the lease over already. */
  private synchronized void stopped(ActorRef former) {
    if (!former.equals(shard)) return;
    var unused = hold.release();
  }

  /** The name is {@code <system>-shard-<type>-<id>}, and both of the last may hold dashes. */
  private @Nullable ActorRef find() {
    String prefix = system.name() + "-shard-";
    if (!leaseName.startsWith(prefix) || !system.settings().config().hasPath(GUARDIAN)) return null;
    ActorPath regions =
        system.systemGuardian().path().child(system.settings().config().getString(GUARDIAN));
    String name = URLEncoder.encode(leaseName.substring(prefix.length()), UTF_8);
    for (int dash = name.indexOf('-'); dash >= 0; dash = name.indexOf('-', dash + 1)) {
      ActorPath path = regions.child(name.substring(0, dash)).child(name.substring(dash + 1));
      ActorRef actor = system.provider().resolveActorRef(path);
      if (!(actor instanceof EmptyLocalActorRef)) return actor;
    }
    return null;
  }
}
