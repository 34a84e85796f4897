package dev.witan.bootstrap.pekko;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.Uninterruptibles;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.bootstrap.Causes;
import dev.witan.member.observe.MemberLog;
import dev.witan.tls.Tls;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the others in a disposable Pekko cluster. A thread of its own starts one actor system after
 * another. This class itself loads without the optional libraries, to say which are missing.
 */
public final class PekkoPeerDirectory implements PeerDirectory {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final Duration RETRY = Duration.ofSeconds(1);
  private static final Duration LASTING = Duration.ofSeconds(30);
  private static final Duration STALE = Duration.ofSeconds(5);

  private record Observation(KnownPeers knownPeers, long at) {}

  private final Announcement announcement;
  private final MemberLog log;
  private final Thread thread;
  private final CountDownLatch closing = new CountDownLatch(1);
  private volatile boolean abruptly;
  private volatile Observation latest;

  private PekkoPeerDirectory(
      Announcement announcement, Supplier<ClusterSystemFactory> factory, MemberLog log) {
    this.announcement = announcement;
    this.log = log;
    latest =
        new Observation(
            new KnownPeers(List.of(announcement), List.of("Discovery is starting.")),
            System.nanoTime());
    thread = new Thread(() -> run(factory), "witan-directory");
    thread.setDaemon(true);
  }

  /**
   * Returns at once. Trouble with the network or the source shows as doubts, and is retried.
   *
   * @throws IllegalStateException if the libraries that discovery needs are missing
   */
  public static PeerDirectory open(
      Settings settings, Tls peerTls, ClassLoader loader, MemberLog log) {
    return open(settings, peerTls, loader, log, ConfigFactory.empty());
  }

  /** The same, with other Pekko settings. */
  static PekkoPeerDirectory open(
      Settings settings, Tls peerTls, ClassLoader loader, MemberLog log, Config overrides) {
    requireLibraries(loader);
    var announcement = new Announcement(settings.name(), settings.initialAdvertisePeerUrls());
    var directory =
        new PekkoPeerDirectory(
            announcement,
            Suppliers.memoize(
                () -> new ClusterSystemFactory(settings, announcement, peerTls, loader, overrides)),
            log);
    directory.thread.start();
    return directory;
  }

  private static void requireLibraries(ClassLoader loader) {
    var missing = new ArrayList<String>();
    if (lacks(loader, "management/cluster/bootstrap/ClusterBootstrap"))
      missing.add("pekko-management-cluster-bootstrap_2.13");
    if (lacks(loader, "http/scaladsl/marshallers/sprayjson/SprayJsonSupport"))
      missing.add("pekko-http-spray-json_2.13");
    if (!missing.isEmpty())
      throw new IllegalStateException(
          "Cannot use discovery without its libraries. Add %s, from org.apache.pekko, to your dependencies."
              .formatted(String.join(" and ", missing)));
  }

  private static boolean lacks(ClassLoader loader, String pekkoClass) {
    return loader.getResource("org/apache/pekko/" + pekkoClass + ".class") == null;
  }

  @Override
  public KnownPeers knownPeers() {
    Observation observation = latest;
    KnownPeers knownPeers = observation.knownPeers();
    return knownPeers.doubts().isEmpty() && System.nanoTime() - observation.at() > STALE.toNanos()
        ? new KnownPeers(
            knownPeers.announcements(),
            List.of("Discovery has fallen behind. If that lasts, give this process more CPU."))
        : knownPeers;
  }

  @Override
  public void close() {
    closing.countDown();
    Uninterruptibles.joinUninterruptibly(thread);
  }

  /** Ends as a killed process does: nobody is told. */
  void crash() {
    abruptly = true;
    close();
  }

  private void run(Supplier<ClusterSystemFactory> factory) {
    Duration pause = Duration.ZERO;
    int brief = 0;
    while (!Uninterruptibles.awaitUninterruptibly(closing, pause)) {
      pause = RETRY;
      long began = System.nanoTime();
      try (ClusterSession session = ClusterSession.open(factory.get())) {
        follow(session);
        brief = System.nanoTime() - began < LASTING.toNanos() ? brief + 1 : 0;
        // A merge may take two restarts. More than that is thrashing.
        pause = RETRY.multipliedBy(Ints.constrainToRange(brief - 2, 0, 10));
      } catch (IOException e) {
        doubt(String.valueOf(e.getMessage()));
      } catch (RuntimeException | LinkageError e) {
        doubt(
            "Discovery failed, and starts again: %s. If that lasts, check its ports, and that all Pekko modules have one version."
                .formatted(Causes.of(e)));
      }
    }
    doubt("Discovery has stopped.");
  }

  private void follow(ClusterSession session) {
    do {
      Optional<String> end = session.advance();
      if (end.isPresent()) {
        String news = "Discovery starts again, because " + end.get() + ".";
        log.info(news);
        doubt(news);
        return;
      }
      publish(session.knownPeers());
    } while (!Uninterruptibles.awaitUninterruptibly(closing, TICK));
    if (abruptly) session.abandon();
  }

  private void doubt(String doubt) {
    publish(new KnownPeers(latest.knownPeers().announcements(), List.of(doubt)));
  }

  private void publish(KnownPeers seen) {
    List<Announcement> announcements =
        Stream.concat(Stream.of(announcement), seen.announcements().stream()).distinct().toList();
    latest = new Observation(new KnownPeers(announcements, seen.doubts()), System.nanoTime());
  }
}
