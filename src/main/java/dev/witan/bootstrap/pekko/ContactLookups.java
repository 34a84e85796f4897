package dev.witan.bootstrap.pekko;

import com.google.common.base.Throwables;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.DiscoverySettings.Dns;
import dev.witan.api.DiscoverySettings.KubernetesApi;
import dev.witan.api.DiscoverySettings.Listed;
import dev.witan.api.DiscoverySettings.Source;
import dev.witan.bootstrap.Causes;
import dev.witan.bootstrap.kubernetes.KubernetesClient;
import dev.witan.bootstrap.kubernetes.KubernetesException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.discovery.Discovery;
import org.apache.pekko.discovery.Lookup;
import org.apache.pekko.discovery.ServiceDiscovery.Resolved;
import org.apache.pekko.discovery.ServiceDiscovery.ResolvedTarget;
import org.apache.pekko.dispatch.Dispatchers;
import org.jspecify.annotations.Nullable;

/** Keeps a list of the contact points, from the source of discovery. One thread drives it. */
final class ContactLookups {
  private static final Duration TIMEOUT = Duration.ofSeconds(8);
  private static final Duration RECENT = Duration.ofSeconds(15);

  private record Listing(SortedSet<ContactPoint> contacts, List<String> doubts) {}

  private final Source source;
  private final ContactPoint self;
  private final Executor blocking;
  private final Callable<CompletionStage<Resolved>> lookup;
  private @Nullable CompletableFuture<Listing> pending;
  private long startedAt;
  private boolean begun;
  private Listing latest;
  private long latestAskedAt;

  ContactLookups(ActorSystem system, Source source, ContactPoint self) {
    this.source = source;
    this.self = self;
    blocking = system.dispatchers().lookup(Dispatchers.DefaultBlockingDispatcherId());
    latest = new Listing(new TreeSet<>(), List.of("Still looking up " + subject() + "."));
    if (source instanceof KubernetesApi api) {
      var pods = new PodLookup(new KubernetesClient(api.accountDir(), System.getenv()), api);
      lookup = () -> CompletableFuture.supplyAsync(() -> list(pods), blocking);
    } else if (source instanceof Dns dns) {
      lookup = () -> lookUpName(system, dns.name());
    } else {
      lookup = () -> Discovery.get(system).loadServiceDiscovery("config").lookup("witan", TIMEOUT);
    }
  }

  /** What the actor system must be told of the source. */
  static Config config(Source source) {
    if (!(source instanceof Listed listed)) return ConfigFactory.empty();
    return ConfigFactory.parseMap(
        Map.of(
            "pekko.discovery.config.services.witan.endpoints",
            listed.endpoints().stream()
                .map(each -> Map.<String, Object>of("host", each.host(), "port", each.port()))
                .toList()));
  }

  /** Takes in the lookup under way, or starts one if the last began longer ago than the pause. */
  void advance(Duration pause) {
    Duration age = Duration.ofNanos(System.nanoTime() - startedAt);
    if (pending == null) {
      if (begun && age.compareTo(pause) < 0) return;
      begun = true;
      startedAt = System.nanoTime();
      pending = start();
    } else if (pending.isDone() || age.compareTo(TIMEOUT) > 0) {
      pending.completeExceptionally(new TimeoutException("no answer came in time"));
      latest = pending.exceptionally(this::failed).join();
      latestAskedAt = startedAt;
      pending = null;
    }
  }

  /** Those of the last lookup that succeeded, so that processes meet while the source is down. */
  SortedSet<ContactPoint> contacts() {
    return latest.contacts();
  }

  List<String> doubts() {
    return latest.doubts().isEmpty() && System.nanoTime() - latestAskedAt > RECENT.toNanos()
        ? List.of("The last lookup of " + subject() + " is old. Waiting for the next.")
        : latest.doubts();
  }

  private CompletableFuture<Listing> start() {
    try {
      return lookup.call().thenApplyAsync(this::listing, blocking).toCompletableFuture();
    } catch (Exception e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private static Resolved list(PodLookup pods) {
    try {
      return SeedSelector.resolved(pods.list(TIMEOUT));
    } catch (KubernetesException e) {
      throw new CompletionException(e);
    }
  }

  private CompletionStage<Resolved> lookUpName(ActorSystem system, String name) {
    // Pekko asks the name servers itself, even in a JVM that was told to use a file in their place.
    if (System.getProperty("jdk.net.hosts.file") != null && !name.startsWith("_"))
      return CompletableFuture.supplyAsync(
          () ->
              SeedSelector.resolved(
                  addressesOf(name).map(address -> ContactPoint.of(address, self.port())).toList()),
          blocking);
    return Discovery.get(system)
        .loadServiceDiscovery("pekko-dns")
        .lookup(name.startsWith("_") ? Lookup.parseSrv(name) : Lookup.create(name), TIMEOUT);
  }

  private Listing listing(Resolved resolved) {
    var contacts = new TreeSet<ContactPoint>();
    var doubts = new ArrayList<String>();
    for (ResolvedTarget target : resolved.getAddresses()) {
      int port = (Integer) target.getPort().orElse(self.port());
      List<InetAddress> addresses =
          target.getAddress().map(Stream::of).orElseGet(() -> addressesOf(target.host())).toList();
      // A process with an address of each family listens on only one.
      Optional<InetAddress> usable =
          addresses.stream().filter(self.address().getClass()::isInstance).findFirst();
      usable.ifPresent(address -> contacts.add(ContactPoint.of(address, port)));
      if (usable.isEmpty() && (addresses.isEmpty() || !(source instanceof Dns)))
        doubts.add(
            "The contact point %s has no address of the same family as %s. Start it, or mend its name."
                .formatted(target.host(), self.ip()));
    }
    if (!contacts.contains(self))
      doubts.add(
          "This process, at %s, is not yet among %s. If that lasts, %s"
              .formatted(self, subject(), howToBeListed()));
    return new Listing(contacts, doubts);
  }

  private static Stream<InetAddress> addressesOf(String host) {
    try {
      return Stream.of(InetAddress.getAllByName(host));
    } catch (UnknownHostException e) {
      return Stream.empty();
    }
  }

  private Listing failed(Throwable failure) {
    return new Listing(
        latest.contacts(), List.of("Cannot look up %s: %s".formatted(subject(), explain(failure))));
  }

  private String explain(Throwable failure) {
    if (Throwables.getRootCause(failure) instanceof KubernetesException known)
      return known.getMessage();
    return source instanceof KubernetesApi
        ? KubernetesException.ofConnection(failure).getMessage()
        : Causes.of(failure) + ". Check the name, and that the name servers answer.";
  }

  private String subject() {
    if (source instanceof KubernetesApi api)
      return "the running pods with the labels " + api.selector();
    return source instanceof Dns dns ? "the addresses of " + dns.name() : "--discovery-endpoints";
  }

  private String howToBeListed() {
    if (source instanceof KubernetesApi api)
      return "check --discovery-selector, that --discovery-address is the pod's IP, and that its port %d is named %s."
          .formatted(self.port(), api.portName());
    return source instanceof Dns
        ? "check --discovery-address, and that the name lists processes that are not ready."
        : "add it there, or mend --discovery-address.";
  }
}
