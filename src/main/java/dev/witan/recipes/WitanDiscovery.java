package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.net.InetAddresses;
import dev.witan.ConfiguredClient;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.discovery.Lookup;
import org.apache.pekko.discovery.ServiceDiscovery;
import scala.Option;
import scala.concurrent.Future;
import scala.concurrent.duration.FiniteDuration;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.FutureConverters;

/** The method {@code witan} of Pekko Discovery, which finds what is registered. Pekko makes it. */
public final class WitanDiscovery extends ServiceDiscovery {
  private final Supplier<Client> store;

  public WitanDiscovery(ExtendedActorSystem system) {
    store =
        new ConfiguredClient(
                Adapter.toTyped(system),
                "find no other node's services",
                cause ->
                    new WitanException(
                        Failed.Reason.INVALID, "Cannot use pekko.discovery.witan: " + cause))
            .attach(system.settings().config().getConfig("pekko.discovery.witan"));
  }

  /** A named port is a service of its own, as in {@code orders.management}. */
  @Override
  public Future<Resolved> lookup(Lookup lookup, FiniteDuration timeout) {
    String name =
        lookup.serviceName()
            + lookup
                .getPortName()
                .filter(port -> !port.isEmpty())
                .map(port -> "." + port)
                .orElse("");
    var found =
        completedFuture(store)
            .thenCompose(client -> Recipes.lookup(client.get(), name))
            .thenApply(
                addresses ->
                    new Resolved(
                        lookup.serviceName(),
                        CollectionConverters.asScala(
                                Lists.transform(addresses, WitanDiscovery::target))
                            .toList()))
            .orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
            .exceptionally(
                failure -> {
                  throw failure instanceof TimeoutException
                      ? new DiscoveryTimeoutException(
                          "Witan did not answer the lookup of %s within %s"
                              .formatted(name, timeout))
                      : new CompletionException(Throwables.getRootCause(failure));
                });
    return FutureConverters.asScala(found);
  }

  private static ResolvedTarget target(InetSocketAddress address) {
    String host = address.getHostString();
    return new ResolvedTarget(
        host,
        Option.apply(address.getPort()),
        InetAddresses.isInetAddress(host)
            ? Option.apply(InetAddresses.forString(host))
            : Option.empty());
  }
}
