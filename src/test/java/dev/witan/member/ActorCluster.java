package dev.witan.member;

import static java.util.stream.Collectors.joining;

import com.google.common.util.concurrent.Uninterruptibles;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.StorageException;
import dev.witan.store.MachineCatalog;
import dev.witan.support.JvmCluster;
import java.net.URI;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.apache.pekko.actor.typed.ActorSystem;

/** Real member actors that are cheap to start: they share an actor system, and have no ports. */
final class ActorCluster implements AutoCloseable {
  private static final Settings TICKS =
      Settings.defaults().with("heartbeat-interval", "20ms").with("election-timeout", "400ms");

  private final ActorSystem<?> system;
  private final InProcessNetwork network;
  private final ExecutorService blocking = Executors.newCachedThreadPool();
  private final Map<Member, Resources> members = new LinkedHashMap<>();

  /** The system needs {@link #config}. */
  ActorCluster(ActorSystem<?> system, InProcessNetwork network) {
    this.system = system;
    this.network = network;
  }

  static Config config() {
    return ConfigFactory.parseMap(Map.of("witan-journal.class", ForgetfulJournal.class.getName()))
        .withFallback(ConfigFactory.parseResources("witan-journal.conf"))
        .withFallback(ConfigFactory.parseResources("witan-system.conf"));
  }

  /** Returns the founders once each has a leader. */
  List<Member> found(Path directory, int size) throws StorageException, MemberException {
    List<String> names = IntStream.rangeClosed(1, size).mapToObj(i -> "m" + i).toList();
    String founders = names.stream().map(name -> name + "=" + url(name)).collect(joining(","));
    Settings common = TICKS.with("initial-cluster", founders);
    for (String name : names) {
      // On one scheduler all would stand at the same tick, and spend most of a test on split votes.
      boolean standsFirst = name.equals(names.get(0));
      var resources =
          new Resources(
              common.with("name", name).with("initial-election-tick-advance", standsFirst),
              DataDirectory.open(directory.resolve(name)),
              network.bind(url(name)),
              blocking,
              new MemberLog(directory.getFileName() + "/" + name),
              MachineCatalog.EMPTY);
      members.put(Member.start(system, system.executionContext(), resources), resources);
    }
    members.keySet().forEach(Member::begin);
    members.keySet().forEach(member -> JvmCluster.get(member.ready()));
    return List.copyOf(members.keySet());
  }

  /** To its peers, this looks like the end of the member's process. */
  Ending stop(Member member) {
    Ending ending = JvmCluster.get(member.stop());
    JvmCluster.get(members.get(member).transport().close());
    return ending;
  }

  @Override
  public void close() {
    members.keySet().forEach(this::stop);
    blocking.shutdown();
    var unused = Uninterruptibles.awaitTerminationUninterruptibly(blocking, JvmCluster.PATIENCE);
    members.values().forEach(resources -> resources.directory().close());
  }

  private static URI url(String name) {
    return URI.create("http://" + name + ".invalid:2380");
  }
}
