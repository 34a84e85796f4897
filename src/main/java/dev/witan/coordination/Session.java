package dev.witan.coordination;

import com.google.common.collect.Iterables;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.Attachment;
import dev.witan.api.ClientSettings;
import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.Op;
import dev.witan.api.Settings;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.Renewal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Extension;
import org.apache.pekko.actor.typed.ExtensionId;
import org.apache.pekko.coordination.lease.LeaseSettings;
import org.apache.pekko.coordination.lease.LeaseTimeoutException;
import org.apache.pekko.coordination.lease.TimeoutSettings;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one lease of Witan's on which all of Pekko's leases of a section rest, and its connection.
 */
final class Session {
  private static final Logger log = LoggerFactory.getLogger(WitanLease.class);
  private static final Set<String> KEYS =
      Set.of(
          "lease-class",
          "client",
          "start-member",
          "key-prefix",
          "heartbeat-timeout",
          "heartbeat-interval",
          "lease-operation-timeout");

  private static final class Sessions implements Extension {
    static final ExtensionId<Sessions> ID =
        new ExtensionId<>() {
          @Override
          public Sessions createExtension(ActorSystem<?> system) {
            return new Sessions();
          }
        };

    final Map<Config, Session> bySection = new HashMap<>();
  }

  final Client client;
  private final ActorSystem<?> system;
  private final TimeoutSettings times;
  private final String keyPrefix;

  /** Those that may have a key in the store. The others are free to be collected. */
  final Set<Holding> active = ConcurrentHashMap.newKeySet();

  private @Nullable CompletableFuture<Renewal> renewal;

  private Session(ActorSystem<?> system, Config section, TimeoutSettings times) {
    for (String key : section.root().keySet()) {
      if (!KEYS.contains(key))
        throw wrong(
            "%s is no setting of the lease. Use one of: %s."
                .formatted(key, String.join(", ", new TreeSet<>(KEYS))));
    }
    this.system = system;
    this.times = times;
    keyPrefix = section.getString("key-prefix");
    client = attach(system, section).client();
    probe();
  }

  static Session of(ActorSystem<?> system, LeaseSettings settings) {
    Config section =
        settings
            .leaseConfig()
            .withFallback(
                ConfigFactory.parseResources(Session.class.getClassLoader(), "reference.conf")
                    .getConfig("witan-lease"));
    Map<Config, Session> sessions = Sessions.ID.apply(system).bySection;
    synchronized (sessions) {
      return sessions.computeIfAbsent(
          section, unused -> new Session(system, section, settings.timeoutSettings()));
    }
  }

  Holding holding(String name, String owner) {
    return new Holding(this, keyPrefix + name, owner);
  }

  /** The lease that is alive, or a new one. One that was given up is left to expire. */
  synchronized CompletionStage<Renewal> lease() {
    if (renewal == null
        || renewal.isCompletedExceptionally()
        || (renewal.isDone() && !renewal.join().isAlive())) {
      renewal =
          client
              .hold(
                  times.getHeartbeatTimeout(),
                  times.getHeartbeatInterval(),
                  () -> active.forEach(Holding::tidy))
              .thenApply(
                  held -> {
                    var unused =
                        held.lost()
                            .thenAcceptAsync(
                                why -> active.forEach(holding -> holding.lost(held, why)),
                                system.executionContext());
                    return held;
                  })
              .toCompletableFuture();
    }
    return renewal;
  }

  /** The same stage, unless it takes longer than an operation may. */
  <T> CompletableFuture<T> bounded(CompletionStage<T> operation) {
    var result = new CompletableFuture<T>();
    var timer =
        system
            .scheduler()
            .scheduleOnce(
                times.getOperationTimeout(),
                () ->
                    result.completeExceptionally(
                        new LeaseTimeoutException(
                            "Witan did not answer within lease-operation-timeout")),
                system.executionContext());
    var unused =
        operation.whenComplete(
            (value, failure) -> {
              timer.cancel();
              if (failure == null) result.complete(value);
              else result.completeExceptionally(failure);
            });
    return result;
  }

  /** The resolver acquires only in a partition, which is too late to learn of a wrong password. */
  private void probe() {
    var never =
        Transaction.when(
                Condition.valueIs(keyPrefix + "probe", ""), Condition.absent(keyPrefix + "probe"))
            .then(Op.delete(keyPrefix + "probe"));
    var unused =
        client
            .txn(never)
            .thenAccept(
                reply -> {
                  if (reply instanceof Failed failed && failed.reason() != Failed.Reason.STOPPED)
                    log.error(
                        "Leases cannot be acquired from Witan: {}. Check the endpoints, and that the user may read and write {}",
                        failed.message(),
                        keyPrefix);
                });
  }

  private static Attachment attach(ActorSystem<?> system, Config section) {
    Config remote = section.getConfig("client");
    boolean starts = section.getBoolean("start-member");
    if (!remote.isEmpty()) {
      if (starts) throw wrong("it has both client settings and start-member. Remove one.");
      return Attachment.connect(system, ClientSettings.of(remote));
    }
    if (starts && Attachment.membersOf(system).isEmpty()) {
      Settings settings = Settings.of(system.settings().config());
      requireShared(
          system, settings.isSet("initial-cluster") || settings.isSet("listen-peer-urls"));
      return Attachment.start(system, settings, List.of());
    }
    Map<Attachment, Settings> members = Attachment.membersOf(system);
    if (members.size() != 1)
      throw wrong(
          "it has no client.endpoints, and %d members run in this actor system. Give endpoints, turn on start-member, or call Witan.start once before the lease is used."
              .formatted(members.size()));
    requireShared(system, !Iterables.getOnlyElement(members.values()).listenPeerUrls().isEmpty());
    return Iterables.getOnlyElement(members.keySet());
  }

  /** Each node would be granted every lease by a store of its own. */
  private static void requireShared(ActorSystem<?> system, boolean hasPeers) {
    if (!hasPeers && system.classicSystem().settings().HasCluster())
      throw wrong(
          "this node's member is alone, so it would exclude no other node. Set witan.initial-cluster, or give client.endpoints.");
  }

  private static WitanException wrong(String causeAndRemedy) {
    return new WitanException(Failed.Reason.INVALID, "Cannot use Witan's lease: " + causeAndRemedy);
  }
}
