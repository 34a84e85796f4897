package dev.witan.member.replica;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.lease.StoreDuties;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.Recovery;
import dev.witan.member.upkeep.CodeChanges;
import dev.witan.member.upkeep.SnapshotSchedule;
import dev.witan.raft.Admission;
import dev.witan.raft.Effect;
import dev.witan.raft.MemberIdentity;
import dev.witan.raft.Raft;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Stores;
import dev.witan.support.Timeline;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Envelope;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** One run of a member, from a start to a crash: a real replica and store on a modelled host. */
public final class SimulatedProcess implements Host<Applied, Answer> {
  public final Replica<Applied, Answer> replica;
  final StoreDuties duties;
  final MachineCatalog catalog;
  public LogApplier machine;

  /** How late a tick may be. */
  public int maxTickDelay = 2;

  /** Answers heartbeats as the first release does. */
  boolean omitsApplied;

  private final SimulatedCluster cluster;
  private final Timeline time;
  private final SimulatedMember member;
  private final SimulatedDisk disk;
  private final SnapshotSchedule snapshots;
  private final CodeChanges codeChanges = new CodeChanges();
  private final long cacheBytes;
  private final long clockErrorMillis;
  private final Lane mailbox = new Lane();
  private final Lane journal = new Lane();
  private final Lane applier = new Lane();
  private final List<LogWrite> unsynced = new ArrayList<>();

  /** The entries that this process has read, written or sent, which include all that it commits. */
  private final Map<Long, Entry> held = new HashMap<>();

  private boolean flushQueued;
  private boolean lingering;
  private boolean crashed;

  /** A thread: it does its tasks in order, and none after a crash. */
  private final class Lane {
    long freeAt;

    void after(long delay, Runnable task) {
      freeAt = Math.max(freeAt, time.now() + delay);
      later(freeAt - time.now(), task);
    }
  }

  SimulatedProcess(SimulatedCluster cluster, SimulatedMember member) {
    this.cluster = cluster;
    this.member = member;
    time = cluster.time;
    disk = member.disk;
    catalog = cluster.codeOf.apply(member);
    cacheBytes = cluster.cacheBytes.getAsLong();
    clockErrorMillis = cluster.clockErrorMillis.getAsLong();
    DurableState state;
    try {
      Recovery recovery = disk.replay(cluster.recoveryBytes, this::load);
      state = recovery.state(Path.of(member.name));
      machine = recovery.machine();
      snapshots = recovery.schedule(OptionalLong.of(cluster.snapshotEvery));
    } catch (MemberException e) {
      throw new AssertionError(e);
    }
    verifyValues();
    var self =
        new MemberIdentity(
            member.id(),
            disk.incarnation,
            Profile.newBuilder()
                .setName(member.name)
                .setProtocolVersion(member.protocol)
                .addAllMachines(catalog.versions())
                .build());
    Configuration seed =
        disk.clusterId == 0
            ? cluster.founders
            : Configuration.newBuilder().setClusterId(disk.clusterId).build();
    hold(disk.recover().entries());
    var start =
        new Replica.Start(
            self,
            cluster.tuning,
            cluster.rules,
            cluster.tailEntries,
            cluster.tailBytes,
            cluster.checkpointMillis,
            cluster.tickAdvance,
            seed);
    var random = time.random.split();
    duties = StoreDuties.of(start, random, Runnable::run, this::clockMicros);
    replica = new Replica<>(start, state, machine.atStart(), duties, random, time.now(), this);
  }

  private Store load(Stores.Image image) {
    Store store = image.load(cacheBytes);
    store.use(catalog);
    return store;
  }

  void run() {
    tell(
        ticked -> {
          ticked.tick(time.now());
          if (ticked.applied().view().machines().head().getCodeChanges() > 0) {
            codeChanges.tick(ticked, snapshots, time.now());
            saveIfDue(ticked);
          }
          later(cluster.tuning.tickMillis() + time.random.nextInt(maxTickDelay + 1), this::run);
        });
  }

  void crash() {
    crashed = true;
    // The write under way may have reached the disk without being confirmed.
    if (!unsynced.isEmpty() && time.chance(0.3)) disk.sync(unsynced.get(0));
  }

  public void freeze(long millis) {
    mailbox.after(millis, () -> {});
  }

  void stallDisk(long millis) {
    journal.after(millis, () -> {});
  }

  void stallApplier(long millis) {
    applier.after(millis, () -> {});
  }

  void tell(Consumer<Replica<Applied, Answer>> event) {
    mailbox.after(
        0,
        () -> {
          replica.advance(time.now());
          event.accept(replica);
          if (!flushQueued) mailbox.after(0, this::flush);
          flushQueued = true;
        });
  }

  private void flush() {
    flushQueued = false;
    replica.advance(time.now());
    replica.flush();
  }

  private void hold(List<Entry> entries) {
    entries.forEach(entry -> held.put(entry.getIndex(), entry));
  }

  private void later(long delay, Runnable task) {
    time.after(
        delay,
        () -> {
          if (!crashed) task.run();
        });
  }

  @Override
  public void send(Envelope sent) {
    Envelope envelope =
        omitsApplied && sent.hasHeartbeatReply()
            ? sent.toBuilder()
                .setHeartbeatReply(sent.getHeartbeatReply().toBuilder().clearApplied())
                .build()
            : sent;
    cluster.checker.sent(disk, envelope);
    hold(envelope.getAppend().getEntriesList());
    SimulatedMember to = cluster.byId(envelope.getTo());
    cluster.network.carry(member, to, envelope, () -> deliver(member, to, envelope));
  }

  private void deliver(SimulatedMember from, SimulatedMember to, Envelope envelope) {
    to.tell(
        receiver -> {
          if (receiver.receive(envelope) instanceof Admission.Answered refused) {
            cluster.network.carry(
                to, from, refused.answer(), () -> deliver(to, from, refused.answer()));
          }
        });
  }

  @Override
  public void write(long sequence, LogWrite write) {
    unsynced.add(write);
    hold(write.getEntriesList());
    if (cluster.disksLie) tell(told -> told.written(sequence));
    journal.after(
        1L + time.random.nextInt(cluster.maxSyncMillis),
        () -> {
          disk.sync(unsynced.remove(0));
          if (!cluster.disksLie) tell(told -> told.written(sequence));
        });
  }

  @Override
  public void apply(List<Committed<Answer>> batch) {
    learnCommit(replica.raft().commitIndex());
    batch.forEach(committed -> cluster.checker.committed(committed.entry()));
    applier.after(
        time.random.nextInt(2),
        () -> {
          var answers = new ArrayList<Runnable>();
          machine.apply(batch, answers::add, (command, view) -> {}, command -> {});
          answer(answers);
          report(machine.applied());
          if (time.chance(0.3)) machine.sweep();
          machine.collect();
          if (time.chance(0.02)) verifyValues();
        });
  }

  private void restore(LogApplier restored) {
    cluster.restores++;
    snapshots.restored(restored.applied().index());
    applier.after(
        0,
        () -> {
          machine.close();
          machine = restored;
          report(machine.applied());
        });
  }

  private void report(Applied applied) {
    cluster.checker.applied(applied);
    tell(
        told -> {
          told.applied(applied, time.now());
          disk.clusterId = told.raft().clusterId();
          saveIfDue(told);
        });
  }

  private void saveIfDue(Replica<Applied, Answer> told) {
    if (!snapshots.begin(told.applied().index(), 0)) return;
    codeChanges.snapshotBegan(told.applied());
    save(told.applied(), told.raft().term());
  }

  /** Reading them all shows any that was lost, deleted too soon or overwritten. */
  private void verifyValues() {
    Checker.require(
        !Stores.saved(machine.applied().view()).isEmpty(), "a store could not be saved");
  }

  /** In steps, between which the applier goes on, and the process may crash. */
  private void save(Applied applied, long term) {
    OpenView view = applied.view().open(OpenView.Use.SNAPSHOT).orElse(null);
    if (view == null) {
      snapshots.ended(applied.index(), false);
      return;
    }

    later(
        time.random.nextInt(10),
        () -> {
          Optional<Stores.Image> image = view.view().flatMap(open -> Stores.image(view));
          boolean whole = image.isPresent();
          if (whole) cluster.snapshotsSaved++;
          else cluster.snapshotsOvertaken++;
          view.close();
          later(
              time.random.nextInt(10),
              () -> {
                if (whole) disk.saveSnapshot(applied.meta(term), image.get());
                tell(
                    told -> {
                      snapshots.ended(applied.index(), whole);
                      if (whole) codeChanges.snapshotSaved();
                      release(told.raft());
                    });
              });
        });
  }

  private void release(Raft raft) {
    long index = Math.min(raft.releasableIndex(), snapshots.releasable(raft.firstNeededIndex(), 0));
    journal.after(0, () -> disk.release(index));
  }

  @Override
  public void readLog(Effect.ReadLog request) {
    later(
        time.random.nextInt(10),
        () -> {
          List<Entry> entries = cluster.readsJournal ? disk.read(request) : List.of();
          if (entries.size() > 1) cluster.logReads++;
          tell(told -> told.raft().logRead(request, entries));
        });
  }

  @Override
  public void sendSnapshot(Envelope offer, Applied applied) {
    StoreView state = applied.view();
    SimulatedMember to = cluster.byId(offer.getTo());
    OpenView view = state.open(OpenView.Use.READER).orElse(null);
    if (view == null) {
      tell(told -> told.snapshotEnded(offer));
      return;
    }
    Stores.Image bytes = Stores.image(Stores.copyOf(state).view());
    view.close();
    cluster.network.carry(
        member,
        to,
        offer,
        () -> {
          if (to.isUp()) to.process.takeSnapshot(offer, bytes);
        });
    later(
        time.random.nextInt(SimulatedCluster.ELECTION),
        () -> tell(told -> told.snapshotEnded(offer)));
  }

  private void takeSnapshot(Envelope offer, Stores.Image bytes) {
    tell(
        told -> {
          if (!told.raft().wantsSnapshot(offer)) return;
          later(
              time.random.nextInt(30),
              () -> {
                disk.saveSnapshot(offer.getSnapshot().getMeta(), bytes);
                later(time.random.nextInt(10), () -> tell(taker -> install(offer, load(bytes))));
              });
        });
  }

  @Override
  public void answer(List<Runnable> answers) {
    answers.forEach(Runnable::run);
  }

  @Override
  public void publish(MemberStatus status) {
    if (crashed) return;
    cluster.observe(member);
    learnCommit(status.commitIndex());
    if (status.isRemoved() && !lingering)
      later(5L * SimulatedCluster.ELECTION, () -> halt("removed"));
    lingering = status.isRemoved();
  }

  /** The checker hears of a commit when it is decided, however far behind the applier is. */
  private void learnCommit(long commit) {
    Checker checker = cluster.checker;
    if (commit <= checker.log().size()) return;
    for (long index = checker.log().size() + 1L; index <= commit; index++)
      checker.committed(requireNonNull(held.get(index)));
    checker.cannotBeOverwritten(
        Iterables.getLast(checker.log()),
        cluster.members().stream().map(other -> other.disk).toList());
  }

  @Override
  public long clockMicros() {
    return 1_800_000_000_000_000L + 1000 * (time.now() + clockErrorMillis);
  }

  @Override
  public void warn(String message) {
    member.warnings.add(message);
  }

  @Override
  public void halt(String message) {
    if (crashed) return;
    time.note(member.name + " halts: " + message);
    boolean expected =
        member.wiped
            || member.downgraded
            || cluster.checker.configuration().getRemovedList().contains(member.id());
    Checker.require(expected, "a sound member stopped: " + message);
    replica.stop();
    member.crash();
    member.halted = message;
  }

  private void install(Envelope offer, Store store) {
    if (!replica.receiveSnapshot(offer, meta -> restore(new LogApplier(meta, store))))
      store.close();
  }
}
