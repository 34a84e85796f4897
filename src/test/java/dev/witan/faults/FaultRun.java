package dev.witan.faults;

import static com.google.protobuf.ByteString.copyFromUtf8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import dev.witan.bank.TestBank;
import dev.witan.faults.History.Delivery;
import dev.witan.faults.History.Ending;
import dev.witan.faults.Nemesis.Fault;
import dev.witan.faults.Op.Unknown;
import dev.witan.faults.Recorder.Work;
import dev.witan.wire.etcd.HashKVRequest;
import dev.witan.wire.etcd.HashKVResponse;
import dev.witan.wire.etcd.HashRequest;
import dev.witan.wire.etcd.HashResponse;
import dev.witan.wire.etcd.LeaseLeasesRequest;
import dev.witan.wire.etcd.LeaseLeasesResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.StatusResponse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Runs the workloads under faults, brings the cluster to rest, and judges the history. A slow host
 * makes a run longer and not thinner: it goes on until each fault has happened and each workload
 * has done its share.
 */
final class FaultRun {
  private static final int FINDINGS_OF_A_KIND = 3;
  private static final int TRIES_OF_A_FAULT = 4;

  /** What must succeed again after each fault, before the next. */
  private static final List<Work> SIGNS_OF_LIFE =
      List.of(Work.READ, Work.PUT, Work.TXN_WON, Work.FENCED_WRITE);

  /** {@code text} has the seed, the timeline, the first findings and where the logs are. */
  record Verdict(List<String> findings, String text) {}

  private final long seed;
  private final Path folder;
  private final Recorder recorder = new Recorder();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Nodes nodes;
  private final Multiset<Fault> inflicted = EnumMultiset.create(Fault.class);
  private final Workloads workloads;
  private final Nemesis nemesis;

  private final BankRollout rollout;
  private final SplittableRandom seeds;

  /** Empty if the members are given no bank. */
  private final Optional<BankClients> bank;

  private FaultRun(
      String name,
      long seed,
      Boundary boundary,
      boolean onVolumes,
      List<Class<? extends TestBank>> banks) {
    this.seed = seed;
    folder = Path.of("target", "faults", name + "-" + seed).toAbsolutePath();
    rollout = new BankRollout(folder, banks, recorder);
    nodes = new Nodes(threads, onVolumes, banks.isEmpty() ? node -> List.of() : rollout::flagsOf);
    seeds = new SplittableRandom(seed);
    workloads = new Workloads(nodes, recorder, boundary, threads, seeds.split());
    nemesis = new Nemesis(nodes, workloads, recorder, threads, seeds.split());
    bank =
        banks.isEmpty() ? Optional.empty() : Optional.of(new BankClients(nodes, recorder, rollout));
  }

  /**
   * Throws if the run cannot be completed, as when the cluster does not recover.
   *
   * @param banks the version of the bank that the members begin with, and any that they change to
   */
  static Verdict run(
      String name,
      long seed,
      Duration length,
      Set<Fault> faults,
      Boundary boundary,
      List<Class<? extends TestBank>> banks)
      throws IOException {
    var run = new FaultRun(name, seed, boundary, faults.contains(Fault.POWER_CUT), banks);
    var possible = EnumSet.copyOf(faults);
    if (run.nodes.members().stream().anyMatch(node -> node.volume.isEmpty())
        && possible.remove(Fault.POWER_CUT)) {
      String note =
          "No power is cut in this run, because a loop device cannot be mounted here. Run it as root, with e2fsprogs.";
      run.recorder.note(note);
      System.err.println(note);
    }
    return run.judge(() -> run.storm(length, possible));
  }

  /** Likewise, with a {@link RollingUpgrade} in place of the faults. */
  static Verdict upgrade(Path released, long seed) throws IOException {
    var run = new FaultRun("upgrade", seed, Boundary.HONEST, false, List.of());
    run.nodes.members().forEach(node -> node.process.runFrom(released));
    return run.judge(
        new RollingUpgrade(released, run.nodes, run.nemesis, run.recorder, run::awaitLife)::run);
  }

  private Verdict judge(Runnable story) throws IOException {
    try {
      nodes.startAll();
      workloads.start();
      bank.ifPresent(clients -> clients.start(workloads, threads, seeds.split()));
      awaitLife();
      story.run();
      for (Work work : Work.values()) awaitWork(work, work.least);
      bank.ifPresent(clients -> await("the bank has done its share", clients::hasDoneItsShare));
      var findings = new ArrayList<>(Checkers.findings(settle()));
      bank.ifPresent(clients -> findings.addAll(clients.audit.findings()));
      findings.addAll(complaints());
      return new Verdict(findings, report(findings));
    } catch (RuntimeException | AssertionError e) {
      throw new AssertionError(report(List.of("Unfinished: " + e)), e);
    } finally {
      bank.ifPresent(BankClients::close);
      nodes.close();
      threads.shutdownNow();
    }
  }

  /** Deals the faults like cards, so that each comes once before any comes again. */
  private void storm(Duration length, Set<Fault> faults) {
    var deck = new ArrayList<>(EnumSet.copyOf(faults));
    var shuffler = new Random(seed);
    long end = recorder.now() + length.toNanos() / 1000;
    for (int round = 0; recorder.now() < end || !inflicted.containsAll(faults); round++) {
      if (round >= TRIES_OF_A_FAULT)
        assertThat(inflicted.elementSet()).as("the faults that left a trace").containsAll(faults);
      Collections.shuffle(deck, shuffler);
      for (Fault fault : deck) {
        if (recorder.now() >= end && inflicted.contains(fault)) continue;
        rollout.allowOne();
        if (nemesis.inflict(fault)) inflicted.add(fault);
        else recorder.note("it left no trace");
        recorder.note("mended");
        awaitLife();
      }
    }
    if (rollout.upgrades()) finishRollout();
  }

  /** For the members that no fault has restarted in their turn. */
  private void finishRollout() {
    for (Node node : nodes.members()) {
      if (rollout.hasUpgraded(node)) continue;
      rollout.allowOne();
      node.kill();
      node.start();
      awaitLife();
    }
  }

  private void awaitLife() {
    Multiset<Work> before = EnumMultiset.create(recorder.work, Work.class);
    SIGNS_OF_LIFE.forEach(work -> awaitWork(work, before.count(work) + 10));
    bank.ifPresent(
        clients -> {
          long read = clients.audit.offset();
          await("the bank's subscriber gets more events", () -> clients.audit.offset() > read);
        });
  }

  private void awaitWork(Work work, int count) {
    await(
        "%s has succeeded %d times".formatted(work, count),
        () -> recorder.work.count(work) >= count);
  }

  private void await(String what, BooleanSupplier done) {
    Pace.eventually(what)
        .until(
            () -> {
              workloads.requireAlive();
              bank.ifPresent(BankClients::requireAlive);
              assertThat(nodes.members()).allMatch(node -> node.process.isRunning(), "still runs");
              return done.getAsBoolean();
            });
  }

  private History settle() {
    recorder.note("the clients stop");
    workloads.stopCalling();
    Pace.eventually("every lease runs out")
        .until(
            () ->
                nodes
                    .at(0)
                    .ask(LeaseLeasesRequest.getDefaultInstance(), LeaseLeasesResponse.class)
                    .filter(list -> list.getLeasesCount() == 0)
                    .isPresent());
    bank.ifPresent(BankClients::finish);
    long last = workloads.finish();
    List<Ending> endings =
        Pace.eventually("the members come to rest at one index")
            .until(() -> endings(last), all -> all.size() == nodes.members().size());
    recorder.note("at rest, at revision " + last);
    return new History(
        List.copyOf(recorder.ops),
        workloads.watches(),
        List.copyOf(recorder.leases),
        List.copyOf(recorder.holds),
        endings,
        last);
  }

  /** Some or all are missing unless every member stood at the same index throughout. */
  private List<Ending> endings(long revision) {
    Set<Long> before = indexes();
    List<Ending> endings =
        nodes.members().stream().flatMap(node -> ending(node, revision).stream()).toList();
    return before.size() == 1 && !before.contains(0L) && before.equals(indexes())
        ? endings
        : List.of();
  }

  private Set<Long> indexes() {
    return nodes.members().stream()
        .map(node -> node.status().orElse(StatusResponse.getDefaultInstance()))
        .flatMap(status -> Stream.of(status.getRaftIndex(), status.getRaftAppliedIndex()))
        .collect(toSet());
  }

  private static Optional<Ending> ending(Node node, long revision) {
    var everything =
        RangeRequest.newBuilder()
            .setKey(copyFromUtf8("\0"))
            .setRangeEnd(copyFromUtf8("\0"))
            .setRevision(revision);
    var hash = node.ask(HashRequest.getDefaultInstance(), HashResponse.class);
    var history = node.ask(HashKVRequest.getDefaultInstance(), HashKVResponse.class);
    return node.ask(everything.build(), RangeResponse.class)
        .filter(keys -> hash.isPresent() && history.isPresent())
        .map(
            keys ->
                new Ending(
                    node.toString(),
                    hash.orElseThrow().getHash(),
                    history.orElseThrow().getHash(),
                    KvClient.versions(keys)));
  }

  /** No fault here is a reason for an alarm, or for a bug's trace. */
  private List<String> complaints() {
    return nodes.ever().stream()
        .flatMap(
            node ->
                node.process
                    .log()
                    .lines()
                    .filter(
                        line ->
                            line.contains(" alarm")
                                || line.contains("unexpected")
                                || line.contains("at dev.witan."))
                    .map(line -> "Logged: " + node + " " + line))
        .toList();
  }

  private String report(List<String> findings) throws IOException {
    long unknown =
        recorder.ops.stream()
            .filter(op -> op.request().writes() && op.answer() instanceof Unknown)
            .count();
    var text = new StringBuilder("-Dfaults.seed=%d, with the logs in %s%n".formatted(seed, folder));
    findings.stream()
        .collect(groupingBy(Checkers::kind))
        .forEach(
            (kind, all) -> {
              text.append("%s, %d times%n".formatted(kind, all.size()));
              all.stream()
                  .limit(FINDINGS_OF_A_KIND)
                  .forEach(one -> text.append("  ").append(one).append('\n'));
            });
    text.append(
        "%d calls on keys, of which %d are writes with an unknown outcome%nWork: %s%nBank: %s%nFaults: %s%n%s%n"
            .formatted(
                recorder.ops.size(),
                unknown,
                EnumMultiset.create(recorder.work, Work.class),
                bank.map(BankClients::toString).orElse("none"),
                inflicted,
                recorder.timeline()));
    Files.createDirectories(folder);
    Files.writeString(folder.resolve("report.txt"), text);
    for (Node node : nodes.ever())
      Files.writeString(folder.resolve(node + ".log"), node.process.log());
    if (!findings.isEmpty()) {
      Files.write(folder.resolve("calls.txt"), Iterables.transform(recorder.ops, Op::toString));
      Files.write(
          folder.resolve("events.txt"),
          Iterables.transform(workloads.watches().get(0).deliveries(), Delivery::toString));
    }
    return text.toString();
  }
}
