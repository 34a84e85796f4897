package dev.witan.client.grpc;

import com.google.common.base.Suppliers;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.wire.etcd.AuthClient;
import dev.witan.wire.etcd.ClusterClient;
import dev.witan.wire.etcd.ElectionClient;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.LeaseClient;
import dev.witan.wire.etcd.MaintenanceClient;
import dev.witan.wire.etcd.WatchClient;
import dev.witan.wire.v1.EntitiesClient;
import dev.witan.wire.v1.MachineAdminClient;
import dev.witan.wire.v1.MachinesClient;
import dev.witan.wire.v1.MembershipClient;
import dev.witan.wire.v1.PersistenceClient;
import dev.witan.wire.v1.TopicsClient;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.pekko.actor.ClassicActorSystemProvider;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.grpc.GrpcChannel;
import org.apache.pekko.grpc.GrpcClientSettings;

/** Pekko gRPC's generated clients for one member. Each is made at its first use. */
final class Stubs {
  /** Over the host's defaults for its own clients. */
  private static final Config SETTINGS =
      ConfigFactory.parseString(
          "backend = netty, host = member, port = 1, use-tls = false, trusted = \"\", deadline = infinite,"
              + " load-balancing-policy = \"\", service-discovery.mechanism = static");

  private final ActorSystem<?> system;
  private final Supplier<GrpcChannel> channel;
  final Supplier<KVClient> kv = lazily(KVClient::create);
  final Supplier<WatchClient> watch = lazily(WatchClient::create);
  final Supplier<LeaseClient> lease = lazily(LeaseClient::create);
  final Supplier<ElectionClient> election = lazily(ElectionClient::create);
  final Supplier<ClusterClient> cluster = lazily(ClusterClient::create);
  final Supplier<MaintenanceClient> maintenance = lazily(MaintenanceClient::create);
  final Supplier<AuthClient> auth = lazily(AuthClient::create);
  final Supplier<MembershipClient> membership = lazily(MembershipClient::create);
  final Supplier<MachinesClient> machines = lazily(MachinesClient::create);
  final Supplier<EntitiesClient> entities = lazily(EntitiesClient::create);
  final Supplier<TopicsClient> topics = lazily(TopicsClient::create);
  final Supplier<PersistenceClient> persistence = lazily(PersistenceClient::create);
  final Supplier<MachineAdminClient> machineAdmin = lazily(MachineAdminClient::create);
  private volatile boolean used;

  /**
   * The calls go out on the endpoint's channel. Pekko's own would wait out gRPC's back-off of up to
   * two minutes, and replacing it would leak, since the system keeps every client until it ends.
   */
  Stubs(ActorSystem<?> system, Endpoint endpoint) {
    this.system = system;
    Config defaults = system.settings().config().getConfig("pekko.grpc.client.\"*\"");
    channel =
        Suppliers.memoize(
            () -> {
              used = true;
              return GrpcChannel.apply(
                  GrpcClientSettings.fromConfig(SETTINGS.withFallback(defaults), system)
                      .withChannelBuilderOverrides(unused -> endpoint.idleBuilder()),
                  system);
            });
  }

  void close() {
    if (used) {
      var unused = channel.get().close();
    }
  }

  private <C> Supplier<C> lazily(BiFunction<GrpcChannel, ClassicActorSystemProvider, C> create) {
    return Suppliers.memoize(() -> create.apply(channel.get(), system));
  }
}
