package dev.witan.cli.server;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import dev.witan.cli.server.EtcdFlagPolicy.Alias;
import dev.witan.cli.server.EtcdFlagPolicy.Gates;
import dev.witan.cli.server.EtcdFlagPolicy.Ignored;
import dev.witan.cli.server.EtcdFlagPolicy.Refused;
import dev.witan.cli.server.EtcdFlagPolicy.Switch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Model.OptionSpec;

/**
 * A flag of etcd 3.4 to 3.7 that is no setting here.
 *
 * @param bare whether it may stand without a value, which then is true
 */
record EtcdFlag(String key, boolean bare, EtcdFlagPolicy policy) {
  private static final EtcdFlagPolicy NO_BACKEND =
      new Ignored("there is no bbolt file to tune or defragment.");
  private static final EtcdFlagPolicy CHECKS_AT_START =
      new Ignored("every member compares its hash with the others' as it starts.");
  private static final EtcdFlagPolicy CHECKS_BY_TIME =
      new Ignored("hashes are compared as often as --corrupt-check-time says.");
  private static final EtcdFlagPolicy CHECKPOINTS =
      new Ignored("the time left on leases is always saved.");
  private static final EtcdFlagPolicy OWN_ADDRESS =
      new Ignored(
          "the system picks the address from which peers are dialled, and no peer checks it.");
  private static final EtcdFlagPolicy LEASES_FIRST =
      new Ignored("the upkeep of leases never waits behind clients' writes.");
  private static final EtcdFlagPolicy ALL_GATES = new Ignored("no gate changes anything here.");

  /** In each list of names, a final ? marks a flag that may stand without a value. */
  static final List<EtcdFlag> ALL =
      Stream.of(
              experimental(
                  "corrupt-check-time max-learners snapshot-catchup-entries"
                      + " watch-progress-notify-interval warning-apply-duration"
                      + " warning-unary-request-duration"),
              each("log-output", new Alias("log-outputs")),
              each("debug?", new Switch("log-level", "debug")),
              each("experimental-snapshot-catch-up-entries", new Alias("snapshot-catchup-entries")),
              each("feature-gates", new Gates()),
              each("experimental-set-member-localaddr?", OWN_ADDRESS),
              ignored(
                  "enable-v2? experimental-enable-v2v3",
                  "there is no v2 API, so its clients will fail. Move them to v3."),
              refused(
                  "proxy",
                  "this process would be a member with data of its own, since there is no v2 proxy. Give clients the members' URLs."),
              refused(
                  "discovery-token",
                  "etcd's discovery service is not supported, so this member would found a cluster alone. Use --initial-cluster, --join, --discovery-srv or --discovery=dns."),
              ignored("config", "etcd ignores it too, and reads no file. Use --config-file."),
              ignored(
                  "max-snapshots max-wals", "files are deleted once a newer snapshot covers them."),
              each(
                  "backend-batch-interval backend-batch-limit"
                      + " experimental-txn-mode-write-with-shared-buffer?"
                      + " experimental-stop-grpc-service-on-defrag?",
                  NO_BACKEND),
              graduated(
                  "backend-bbolt-freelist-type bootstrap-defrag-threshold-megabytes", NO_BACKEND),
              graduated(
                  "compaction-batch-limit compaction-sleep-interval",
                  new Ignored("compaction paces itself.")),
              graduated("memory-mlock?", new Ignored("memory is not locked. Turn swap off.")),
              ignored("unsafe-no-fsync?", "writes are always synced."),
              each("experimental-initial-corrupt-check?", CHECKS_AT_START),
              each("experimental-compact-hash-check-enabled?", CHECKS_BY_TIME),
              graduated("compact-hash-check-time", CHECKS_BY_TIME),
              each(
                  "experimental-enable-lease-checkpoint? experimental-enable-lease-checkpoint-persist?",
                  CHECKPOINTS),
              ignored("pre-vote?", "pre-vote is always on."),
              ignored(
                  "raft-read-timeout raft-write-timeout",
                  "the peers' timeouts follow from --election-timeout."),
              ignored(
                  "socket-reuse-port? socket-reuse-address?",
                  "a port can be opened again at once after a stop, and is never shared."),
              ignored(
                  "client-cert-file client-key-file",
                  "only --join dials a client port, and shows --cert-file there."),
              graduated(
                  "peer-skip-client-san-verification?",
                  new Ignored(
                      "the address from which a peer dials is never matched with its certificate.")),
              ignored("self-signed-cert-validity", "--auto-tls makes a certificate at each start."),
              ignored(
                  "log-package-levels disable-log-sampling?",
                  "the log is as detailed as --log-level says."),
              ignored("metrics", "/metrics always has every metric."),
              ignored("enable-pprof?", "pprof is for Go. Use Java Flight Recorder."),
              graduated(
                  "enable-distributed-tracing? distributed-tracing-address"
                      + " distributed-tracing-service-name distributed-tracing-instance-id"
                      + " distributed-tracing-sampling-rate",
                  new Ignored("no traces are sent.")),
              graduated("downgrade-check-time", new Ignored("there is no downgrade to check for.")),
              ignored("next-cluster-version-compatible?", "etcd's files are not read."),
              ignored(
                  "v2-deprecation proxy-failure-wait proxy-refresh-interval proxy-dial-timeout"
                      + " proxy-write-timeout proxy-read-timeout",
                  "there is no v2 API or proxy."),
              ignored(
                  "discovery-fallback discovery-proxy discovery-dial-timeout"
                      + " discovery-request-timeout discovery-keepalive-time"
                      + " discovery-keepalive-timeout discovery-insecure-transport?"
                      + " discovery-insecure-skip-tls-verify? discovery-cert discovery-key"
                      + " discovery-cacert discovery-user discovery-password",
                  "etcd's discovery service is not in use."),
              ignored(
                  "cluster-active-size? cluster-remove-delay? cluster-sync-interval? force?"
                      + " max-result-buffer? max-retry-attempts? peer-heartbeat-interval?"
                      + " peer-election-timeout? retry-interval? snapshot? v? vv?",
                  "etcd ignores it too."))
          .flatMap(flags -> flags)
          .toList();

  static final Map<String, EtcdFlagPolicy> GATES =
      ImmutableMap.<String, EtcdFlagPolicy>builder()
          .put("InitialCorruptCheck", CHECKS_AT_START)
          .put("CompactHashCheck", CHECKS_BY_TIME)
          .put("LeaseCheckpoint", CHECKPOINTS)
          .put("LeaseCheckpointPersist", CHECKPOINTS)
          .put("StopGRPCServiceOnDefrag", NO_BACKEND)
          .put("TxnModeWriteWithSharedBuffer", NO_BACKEND)
          .put("SetMemberLocalAddr", OWN_ADDRESS)
          .put("FastLeaseKeepAlive", LEASES_FIRST)
          .put("PriorityRequest", LEASES_FIRST)
          .put("AllAlpha", ALL_GATES)
          .put("AllBeta", ALL_GATES)
          .buildOrThrow();

  static Optional<EtcdFlag> named(String key) {
    return ALL.stream().filter(flag -> flag.key.equals(key)).findAny();
  }

  OptionSpec option() {
    return Flag.option(key, bare).hidden(true).build();
  }

  private static Stream<EtcdFlag> ignored(String names, String reason) {
    return each(names, new Ignored(reason));
  }

  private static Stream<EtcdFlag> refused(String names, String why) {
    return each(names, new Refused(why));
  }

  /** Flags that etcd has both with and without "experimental-". */
  private static Stream<EtcdFlag> graduated(String names, EtcdFlagPolicy policy) {
    return Stream.concat(each(names, policy), experimental(names));
  }

  private static Stream<EtcdFlag> experimental(String names) {
    return Splitter.on(' ')
        .splitToStream(names)
        .flatMap(name -> each("experimental-" + name, new Alias(name.replace("?", ""))));
  }

  private static Stream<EtcdFlag> each(String names, EtcdFlagPolicy policy) {
    return Splitter.on(' ')
        .splitToStream(names)
        .map(name -> new EtcdFlag(name.replace("?", ""), name.endsWith("?"), policy));
  }
}
