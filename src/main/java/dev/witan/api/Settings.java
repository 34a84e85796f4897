package dev.witan.api;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import com.google.common.primitives.Ints;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.net.OwnClasses;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.event.Level;

/**
 * One member's settings: immutable, and valid as a whole. {@code reference.conf} names and
 * describes each one and gives its default.
 */
public final class Settings {
  private static final int DISCOVERED_VOTERS = 7;
  private static final Duration ELECTION_TIMEOUT_LIMIT = Duration.ofSeconds(50);

  // ConfigFactory.load() would let in an embedding host's application.conf and system properties.
  private static final Config REFERENCE = OwnClasses.REFERENCE.getConfig("witan");
  private static final List<String> KNOWN =
      REFERENCE.entrySet().stream().map(Map.Entry::getKey).sorted().toList();

  private final Config config;
  private final String name;
  private final Path dataDir;
  private final Optional<Path> walDir;
  private final List<URI> listenClientUrls;
  private final List<URI> listenClientHttpUrls;
  private final boolean grpcGateway;
  private final List<URI> advertiseClientUrls;
  private final List<URI> listenPeerUrls;
  private final List<URI> initialAdvertisePeerUrls;
  private final Map<String, List<URI>> initialCluster;
  private final boolean joinsExistingCluster;
  private final List<URI> join;
  private final String initialClusterToken;
  private final boolean initialElectionTickAdvance;
  private final boolean strictReconfigCheck;
  private final List<Path> machineJars;
  private final int maxLearners;
  private final int maxVoters;
  private final boolean forceNewCluster;
  private final Optional<DiscoverySettings> discovery;
  private final Duration heartbeatInterval;
  private final Duration electionTimeout;
  private final OptionalLong snapshotCount;
  private final long snapshotCatchupEntries;
  private final int maxRequestBytes;
  private final int maxTxnOps;
  private final Optional<Retention> autoCompaction;
  private final long quotaBackendBytes;
  private final Duration watchProgressNotifyInterval;
  private final Duration leaseCheckpointInterval;
  private final Duration corruptCheckTime;
  private final List<URI> listenMetricsUrls;
  private final SecuritySettings security;
  private final LogSettings logging;

  private Settings(Config config) {
    this.config = config;
    name = readName(setting("name"));
    dataDir = setting("data-dir").path().orElseGet(() -> setting("name").path(name + ".witan"));

    walDir = setting("wal-dir").path();
    listenClientUrls = Urls.listOrNone(setting("listen-client-urls"));
    listenClientHttpUrls = Urls.listIfSet(setting("listen-client-http-urls"));
    grpcGateway = setting("enable-grpc-gateway").isOn();
    advertiseClientUrls = readAdvertised(setting("advertise-client-urls"), listenClientUrls);
    List<URI> listening = Urls.listOrNone(setting("listen-peer-urls"));
    boolean placed = !setting("listen-peer-urls").isDefault();
    discovery = DiscoverySettings.of(config, name, placed ? listening : List.of());
    if (discovery.isPresent() && listening.isEmpty())
      throw setting("listen-peer-urls").invalid("discovery needs a peer port. Give its URL.");
    listenPeerUrls =
        discovery.isEmpty() || placed
            ? listening
            : Urls.at(
                discovery.get().address(),
                readAdvertised(setting("initial-advertise-peer-urls"), listening));
    Map<String, List<URI>> founders = Urls.cluster(setting("initial-cluster"));
    initialAdvertisePeerUrls =
        readAdvertised(
            setting("initial-advertise-peer-urls"),
            discovery
                .map(found -> Urls.reachable(listenPeerUrls, found::address))
                .orElse(founders.getOrDefault(name, listenPeerUrls)));
    initialCluster = founders.isEmpty() ? Map.of(name, initialAdvertisePeerUrls) : founders;
    joinsExistingCluster =
        setting("initial-cluster-state").oneOf("new", "existing").equals("existing");
    join = readJoin(setting("join"), listening);
    if (discovery.isPresent()
        || !join.isEmpty()
        || initialCluster.size() > 1
        || joinsExistingCluster) requireDiallable();
    initialClusterToken = setting("initial-cluster-token").text();
    initialElectionTickAdvance = setting("initial-election-tick-advance").isOn();
    strictReconfigCheck = setting("strict-reconfig-check").isOn();
    machineJars =
        setting("machine-jars").items().stream().map(setting("machine-jars")::path).toList();
    maxLearners = (int) setting("max-learners").number(0, Integer.MAX_VALUE);
    maxVoters = readMaxVoters(setting("max-voters"), discovery);
    forceNewCluster = setting("force-new-cluster").isOn();

    heartbeatInterval = readHeartbeat(setting("heartbeat-interval"));
    electionTimeout = readElectionTimeout(setting("election-timeout"), heartbeatInterval);
    snapshotCount = readSnapshotCount(setting("snapshot-count"));
    snapshotCatchupEntries = setting("snapshot-catchup-entries").number(0, Long.MAX_VALUE);
    maxRequestBytes = Ints.saturatedCast(setting("max-request-bytes").bytes(Long.MAX_VALUE));
    maxTxnOps = (int) setting("max-txn-ops").number(1, Integer.MAX_VALUE);
    autoCompaction =
        readRetention(setting("auto-compaction-mode"), setting("auto-compaction-retention"));
    quotaBackendBytes = readQuota(setting("quota-backend-bytes"));
    watchProgressNotifyInterval = readInterval(setting("watch-progress-notify-interval"));
    leaseCheckpointInterval = readInterval(setting("lease-checkpoint-interval"));
    corruptCheckTime = setting("corrupt-check-time").duration(ChronoUnit.SECONDS);
    listenMetricsUrls = Urls.listIfSet(setting("listen-metrics-urls"));
    security = SecuritySettings.of(config);
    logging = LogSettings.of(config);
  }

  /** The settings of a lone member on localhost. */
  public static Settings defaults() {
    return new Settings(REFERENCE);
  }

  /**
   * Reads {@code witan.*} from {@code config}, over the defaults. Nothing else in it is used.
   *
   * @throws InvalidSettingException if a key is unknown or a value is unusable
   */
  public static Settings of(Config config) {
    Config given;
    try {
      given =
          config.resolve().withFallback(ConfigFactory.empty().atKey("witan")).getConfig("witan");
    } catch (ConfigException e) {
      throw new InvalidSettingException(
          "witan", "Cannot read the settings: %s. Correct that line.".formatted(e.getMessage()));
    }
    Config merged = REFERENCE;
    for (Map.Entry<String, ConfigValue> entry : given.entrySet()) {
      // A system property can give a list only item by item, as in witan.join.0.
      String key = entry.getKey().replaceFirst("\\.\"?\\d{1,9}\"?$", "");
      if (!KNOWN.contains(key)) requireKnown(new Setting(given, entry.getKey()));
      merged =
          merged.withValue(key, key.equals(entry.getKey()) ? entry.getValue() : given.getList(key));
    }
    return new Settings(merged);
  }

  /**
   * A copy with one setting changed, as in {@code with("election-timeout", ofSeconds(2))}. The copy
   * must be valid as a whole, so lower the heartbeat interval before the election timeout.
   *
   * @param value text as a flag takes it, a number, a Duration, Path or URI, or a list of these
   * @throws InvalidSettingException if the name is unknown or the value is unusable
   */
  public Settings with(String name, Object value) {
    Config changed = config.withValue(name, ConfigValueFactory.fromAnyRef(plain(value)));
    requireKnown(new Setting(changed, name));
    return new Settings(changed);
  }

  /** Every setting as it was given, under {@code witan}: the inverse of {@link #of}. */
  public Config toConfig() {
    return config.atKey("witan");
  }

  /** Whether the setting was given a value, and not left to {@code reference.conf}. */
  public boolean isSet(String name) {
    return config.hasPath(name) && !setting(name).isDefault() && !setting(name).isUnset();
  }

  public String name() {
    return name;
  }

  public Path dataDir() {
    return dataDir;
  }

  /** Empty if the journal stays where it is, which at first is in the data directory. */
  public Optional<Path> walDir() {
    return walDir;
  }

  public List<URI> listenClientUrls() {
    return listenClientUrls;
  }

  /** If there are any, the client URLs serve only gRPC. */
  public List<URI> listenClientHttpUrls() {
    return listenClientHttpUrls;
  }

  /** Whether the calls are served as JSON too. */
  public boolean grpcGateway() {
    return grpcGateway;
  }

  public List<URI> advertiseClientUrls() {
    return advertiseClientUrls;
  }

  public List<URI> listenPeerUrls() {
    return listenPeerUrls;
  }

  public List<URI> initialAdvertisePeerUrls() {
    return initialAdvertisePeerUrls;
  }

  /** The founders' peer URLs by name, in the order given. It need not name this member. */
  public Map<String, List<URI>> initialCluster() {
    return initialCluster;
  }

  /** Whether {@code initial-cluster-state} is {@code existing}. */
  public boolean joinsExistingCluster() {
    return joinsExistingCluster;
  }

  /** Peer or client URLs of the cluster to which a blank member adds itself, or none. */
  public List<URI> join() {
    return join;
  }

  public List<Path> machineJars() {
    return machineJars;
  }

  public String initialClusterToken() {
    return initialClusterToken;
  }

  public boolean initialElectionTickAdvance() {
    return initialElectionTickAdvance;
  }

  public boolean strictReconfigCheck() {
    return strictReconfigCheck;
  }

  public int maxLearners() {
    return maxLearners;
  }

  /** {@code Integer.MAX_VALUE} if there is no limit. */
  public int maxVoters() {
    return maxVoters;
  }

  /** Empty if the members are named by {@code initial-cluster}. */
  public Optional<DiscoverySettings> discovery() {
    return discovery;
  }

  public boolean forceNewCluster() {
    return forceNewCluster;
  }

  public Duration heartbeatInterval() {
    return heartbeatInterval;
  }

  public Duration electionTimeout() {
    return electionTimeout;
  }

  /** Empty when only the log's size decides when to take a snapshot. */
  public OptionalLong snapshotCount() {
    return snapshotCount;
  }

  public long snapshotCatchupEntries() {
    return snapshotCatchupEntries;
  }

  public int maxRequestBytes() {
    return maxRequestBytes;
  }

  public int maxTxnOps() {
    return maxTxnOps;
  }

  /** Empty when no retention was given, and {@link Retention.Off} for an explicit 0. */
  public Optional<Retention> autoCompaction() {
    return autoCompaction;
  }

  /** {@code Long.MAX_VALUE} if it was negative. */
  public long quotaBackendBytes() {
    return quotaBackendBytes;
  }

  public Duration watchProgressNotifyInterval() {
    return watchProgressNotifyInterval;
  }

  public Duration leaseCheckpointInterval() {
    return leaseCheckpointInterval;
  }

  /** Zero if there is no periodic check. */
  public Duration corruptCheckTime() {
    return corruptCheckTime;
  }

  public List<URI> listenMetricsUrls() {
    return listenMetricsUrls;
  }

  public SecuritySettings security() {
    return security;
  }

  public Level logLevel() {
    return logging.level();
  }

  public LogSettings logging() {
    return logging;
  }

  /** Port 0 is any free one, which only a member that stays alone can advertise. */
  private void requireDiallable() {
    for (URI url :
        Iterables.concat(initialAdvertisePeerUrls, Iterables.concat(initialCluster.values()))) {
      if (!Urls.isAnyPort(url)) continue;
      Setting source =
          Stream.of("initial-advertise-peer-urls", "initial-cluster")
              .map(this::setting)
              .filter(given -> given.items().stream().anyMatch(item -> item.matches(".*:0+/?")))
              .findFirst()
              .orElse(setting("listen-peer-urls"));
      throw source.invalid("other members cannot dial port 0. Give a port from 1 to 65535.");
    }
  }

  private Setting setting(String key) {
    return new Setting(config, key);
  }

  private static Object plain(Object value) {
    // As a bare number, a duration would be read in each setting's own unit.
    if (value instanceof Duration duration) return duration.toMillis() + "ms";
    if (value instanceof Iterable<?> items && !(value instanceof Path)) {
      return Streams.stream(items).map(String::valueOf).toList();
    }
    return value.toString();
  }

  private static void requireKnown(Setting setting) {
    if (KNOWN.contains(setting.name())) return;
    String nearest =
        KNOWN.stream().min(Comparator.comparingInt(k -> edits(k, setting.name()))).orElseThrow();
    throw new InvalidSettingException(
        setting.name(), "Unknown setting %s. Did you mean %s?".formatted(setting.label(), nearest));
  }

  /** Levenshtein distance. */
  private static int edits(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 0; i < from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j < row.length; j++) {
        int replace = diagonal + (from.charAt(i) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }

  private static String readName(Setting name) {
    var forbidden = CharMatcher.anyOf(",=").or(CharMatcher.javaIsoControl());
    if (name.text().isEmpty() || forbidden.matchesAnyOf(name.text())) {
      throw name.invalid(
          "a name cannot be empty or hold ',', '=' or control characters. Choose one like infra1.");
    }
    return name.text();
  }

  private static List<URI> readAdvertised(Setting advertised, List<URI> otherwise) {
    return advertised.isUnset() ? Urls.reachable(otherwise) : Urls.list(advertised);
  }

  private List<URI> readJoin(Setting join, List<URI> listeningForPeers) {
    if (join.isUnset()) return List.of();
    for (String other : List.of("initial-cluster", "discovery")) {
      if (!setting(other).isUnset())
        throw join.invalid(
            "%s also says who the members are. Leave one out.".formatted(setting(other).label()));
    }
    if (listeningForPeers.isEmpty())
      throw join.invalid("joining needs a peer port. Give its URL as listen-peer-urls.");
    return Urls.listToDial(join);
  }

  private static int readMaxVoters(Setting setting, Optional<DiscoverySettings> discovery) {
    int founders = discovery.map(found -> found.founders().size()).orElse(1);
    if (setting.isUnset())
      return discovery.isPresent() ? Math.max(DISCOVERED_VOTERS, founders) : Integer.MAX_VALUE;
    int voters = (int) setting.number(1, Integer.MAX_VALUE);
    if (voters < founders)
      throw setting.invalid(
          "all %d founders vote. Raise it, or lower founders.".formatted(founders));
    return voters;
  }

  private static Duration readHeartbeat(Setting setting) {
    Duration interval = setting.duration(ChronoUnit.MILLIS);
    if (interval.toMillis() < 1 || interval.compareTo(ELECTION_TIMEOUT_LIMIT.dividedBy(5)) > 0) {
      throw setting.invalid("it is out of range. Give from 1ms to 10s.");
    }
    return interval;
  }

  private static Duration readElectionTimeout(Setting setting, Duration heartbeat) {
    Duration timeout = setting.duration(ChronoUnit.MILLIS);
    if (timeout.compareTo(ELECTION_TIMEOUT_LIMIT) > 0) {
      throw setting.invalid("it is too long. Give at most 50000ms.");
    }
    if (timeout.compareTo(heartbeat.multipliedBy(5)) < 0) {
      throw setting.invalid(
          "it is less than five times heartbeat-interval (%dms). Give at least %dms, or lower that."
              .formatted(heartbeat.toMillis(), heartbeat.multipliedBy(5).toMillis()));
    }
    return timeout;
  }

  private static OptionalLong readSnapshotCount(Setting setting) {
    long count = setting.isUnset() ? 0 : setting.number(0, Long.MAX_VALUE);
    return count == 0 ? OptionalLong.empty() : OptionalLong.of(count);
  }

  private static Optional<Retention> readRetention(Setting mode, Setting retention) {
    boolean byRevision = mode.oneOf("periodic", "revision").equals("revision");
    if (retention.isUnset()) return Optional.empty();
    if (byRevision) {
      // etcd takes a duration in this mode too, and guides write 0s for none.
      long count = retention.text().matches("0+[a-z]+") ? 0 : retention.number(0, Long.MAX_VALUE);
      return Optional.of(count == 0 ? new Retention.Off() : new Retention.Revisions(count));
    }
    Duration period = retention.duration(ChronoUnit.HOURS);
    return Optional.of(period.isZero() ? new Retention.Off() : new Retention.Period(period));
  }

  private static long readQuota(Setting setting) {
    long sign = setting.wholeNumber().map(Long::signum).orElse(1);
    if (sign < 0) return Long.MAX_VALUE;
    return sign == 0 ? 2L << 30 : setting.bytes(1L << 50);
  }

  private static Duration readInterval(Setting setting) {
    return Collections.max(List.of(setting.duration(ChronoUnit.SECONDS), Duration.ofMillis(100)));
  }
}
