package dev.witan.member;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.JournalReader;
import dev.witan.journal.LogWriter;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.member.MemberProtocol.Command;
import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.observe.Metrics;
import dev.witan.member.observe.SlowCalls;
import dev.witan.member.replica.Committed;
import dev.witan.member.replica.Host;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.replica.Replica;
import dev.witan.member.start.Resources;
import dev.witan.member.upkeep.CodeChanges;
import dev.witan.member.upkeep.DiskUpkeep;
import dev.witan.member.upkeep.SnapshotSchedule;
import dev.witan.memory.HeapShares;
import dev.witan.net.Clocks;
import dev.witan.raft.Effect;
import dev.witan.raft.LogWindow;
import dev.witan.raft.Raft;
import dev.witan.raft.config.Configurations;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.OpenViews;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.jspecify.annotations.Nullable;

/**
 * Carries out a replica's work on real actors, sockets and disks. Called on the member's thread.
 */
final class ActorHost implements Host<Applied, Answer> {
  private record Reports(ActorRef<Command> member, MemberLog log) implements Applier.Listener {
    @Override
    public void applied(Applied state) {
      member.tell(new Internal.FromApplier(state));
    }

    @Override
    public void news(String line) {
      log.info(line);
    }

    @Override
    public void stuck(String causeAndRemedy) {
      member.tell(new Internal.Fail(causeAndRemedy));
    }
  }

  private static final long RELEASE_MILLIS = 1000;

  private interface DiskWork {
    void run() throws StorageException;
  }

  private final ActorRef<Command> member;

  private final Resources resources;
  private final ActorRef<LogWriter.Command> writer;
  private final Applier applier;
  private final MemberState shared;
  private final Peers peers;
  private final SnapshotSchedule snapshots;
  private final Consumer<String> warnings;
  private final DiskUpkeep disk;
  private final CodeChanges codeChanges = new CodeChanges();
  private long releasedIndex;
  private long releasedAt;
  private long claimedCluster;
  private long writeBegan;
  private Standing savedStanding = Standing.MEMBER;
  private @Nullable Ending ending;

  ActorHost(
      ActorContext<Command> context,
      Resources resources,
      MemberState shared,
      ActorRef<LogWriter.Command> writer,
      Internal.Begin begin,
      Peers peers,
      Consumer<String> warnings) {
    ActorRef<Command> self = context.getSelf();
    member = self;

    this.resources = resources;
    this.writer = writer;
    this.shared = shared;
    this.peers = peers;
    this.warnings = warnings;
    snapshots = begin.snapshots();
    releasedAt = Clocks.millis();
    disk =
        new DiskUpkeep(
            resources.files(),
            resources.blocking(),
            () -> shared.view,
            shared.quota.bytes(),
            releasedAt);
    claimedCluster = resources.directory().owner().map(DataDirectory.Owner::clusterId).orElse(0L);
    applier =
        new Applier(
            begin.machine(),
            shared,
            new SlowCalls(resources.settings()),
            new Reports(self, resources.log()));
  }

  Applier applier() {
    return applier;
  }

  /** Set once the replica has asked to stop. */
  @Nullable Ending ending() {
    return ending;
  }

  @Override
  public void send(Envelope envelope) {
    peers.send(envelope);
  }

  @Override
  public void write(long sequence, LogWrite write) {
    writeBegan = System.nanoTime();
    writer.tell(new LogWriter.Write(sequence, write));
  }

  /** Only one write is in flight at a time. */
  void written() {
    shared.metrics.syncSeconds.observe(Metrics.secondsSince(writeBegan));
  }

  @Override
  public void apply(List<Committed<Answer>> batch) {
    for (Committed<Answer> committed : batch)
      snapshots.logGrew(committed.entry().getSerializedSize());
    applier.apply(batch);
  }

  void restore(LogApplier machine) {
    resources
        .log()
        .info(
            "Caught up to entry %d by a snapshot from the leader"
                .formatted(machine.applied().index()));
    snapshots.restored(machine.applied().index());
    applier.restore(machine);
  }

  @Override
  public void sendSnapshot(Envelope offer, Applied state) {
    SnapshotMeta meta = offer.getSnapshot().getMeta();
    String receiver = Configurations.describe(meta.getConfiguration(), offer.getTo());
    Optional<OpenView> opened = state.view().open(OpenView.Use.PEER);
    if (opened.isEmpty()) {
      member.tell(new Internal.SnapshotSent(offer));
      return;
    }
    OpenView view = opened.get();
    var unused =
        resources
            .transport()
            .sendSnapshot(offer, out -> Snapshots.encode(meta, view::writeTo, out))
            .whenComplete(
                (done, failure) -> {
                  view.close();
                  if (failure == null) {
                    resources.log().info("Sent a snapshot to " + receiver);
                  } else {
                    resources
                        .log()
                        .warn(
                            "Could not send a snapshot to %s: %s"
                                .formatted(
                                    receiver, Throwables.getRootCause(failure).getMessage()));
                  }
                  member.tell(new Internal.SnapshotSent(offer));
                });
  }

  @Override
  public void readLog(Effect.ReadLog request) {
    var located = new CompletableFuture<Optional<JournalReader>>();
    writer.tell(new LogWriter.Locate(request.after(), located));
    var unused =
        located
            .thenApplyAsync(
                reader -> reader.map(journal -> read(journal, request)).orElse(List.of()),
                resources.blocking())
            .whenComplete(
                (entries, failure) ->
                    member.tell(
                        new Internal.LogRead(request, failure == null ? entries : List.of())));
  }

  private List<Entry> read(JournalReader journal, Effect.ReadLog request) {
    var window = new LogWindow(request);
    try {
      journal.read(window::add);
    } catch (IOException e) {
      resources
          .log()
          .info(
              "Cannot read old entries for a follower, which may get a snapshot: "
                  + StorageException.describe(e));
    }
    return window.entries();
  }

  @Override
  public void answer(List<Runnable> answers) {
    shared.callers.execute(() -> answers.forEach(Runnable::run));
  }

  @Override
  public void publish(MemberStatus status) {
    if (status.leader() == 0 && shared.status.leader() != 0)
      shared.successorDue = Clocks.millis() + resources.settings().electionTimeout().toMillis();
    shared.status = status;
  }

  @Override
  public long clockMicros() {
    return Clocks.epochMicros();
  }

  @Override
  public void warn(String message) {
    warnings.accept(message);
  }

  @Override
  public void halt(String message) {
    ending = new Ending(true, true, message);
  }

  /** Brings the data directory up to date with what is applied, where that is due. */
  void save(Applied applied, long term, long cluster) {
    DataDirectory directory = resources.directory();
    if (cluster != claimedCluster) {
      claimedCluster = cluster;
      onDisk(() -> directory.amend(owner -> owner.inCluster(cluster)));
    }
    // Until it has founded a cluster, a restored member needs the snapshot that says so.
    if (applied.configuration().getClusterId() != 0
        && snapshots.begin(applied.index(), applied.view().heapBytes())) {
      codeChanges.snapshotBegan(applied);
      onDisk(
          () ->
              member.tell(
                  new Internal.SnapshotEnded(
                      applied.index(),
                      resources.files().save(applied.meta(term), applied.view()))));
    }
  }

  void tick(Replica<Applied, Answer> replica, long now) {
    disk.tick(now);
    shared.diskBytes = disk.diskBytes();
    if (disk.takeWishForSnapshot()) snapshots.want();
    codeChanges.tick(replica, snapshots, now);
    save(replica.applied(), replica.raft().term(), claimedCluster);
    if (now - releasedAt >= RELEASE_MILLIS) release(replica.raft(), now);
    StoreView view = shared.view;
    OpenViews readers = view.readers();
    long share = shared.heap.of(HeapShares.Share.OPEN_VIEWS);
    long forClients = Math.max(share, shared.heap.forStores() - view.heapBytes());
    long forPeers = Math.max(forClients, shared.heap.largestIndex() - view.heapBytes());
    if (readers.limit(view, forClients, forPeers, now) > 0)
      warnings.accept(
          "Ending slow readers, such as backups and long lists, which kept too much of the store's past alive. Read faster or less, or raise the heap.");
    if (readers.isCollectionDue()) applier.collectLater();
  }

  void saveRemoval(boolean dataUnwanted) {
    Standing standing = dataUnwanted ? Standing.DISCARDED : Standing.REMOVED;
    if (standing == savedStanding) return;
    savedStanding = standing;
    // The two writes may reach the disk in either order.
    onDisk(
        () ->
            resources
                .directory()
                .amend(
                    owner -> owner.standing() == Standing.DISCARDED ? owner : owner.as(standing)));
  }

  void snapshotEnded(Internal.SnapshotEnded ended, Raft raft) {
    snapshots.ended(ended.index(), ended.saved());
    if (ended.saved()) codeChanges.snapshotSaved();
    // It was about the snapshot that has just been replaced.
    boolean unused = disk.takeWishForSnapshot();
    release(raft, Clocks.millis());
  }

  private void release(Raft raft, long now) {
    releasedAt = now;
    long index =
        Math.min(
            raft.releasableIndex(),
            snapshots.releasable(raft.firstNeededIndex(), shared.view.bytes()));
    if (index <= releasedIndex) return;
    releasedIndex = index;
    writer.tell(new LogWriter.Release(index));
  }

  private void onDisk(DiskWork work) {
    resources
        .blocking()
        .execute(
            () -> {
              try {
                work.run();
              } catch (StorageException e) {
                member.tell(new Internal.Fail(requireNonNull(e.getMessage())));
              } catch (RuntimeException | Error fault) {
                // A snapshot that never ends would hold back all later ones, as the log grew.
                shared.fail.run();
                throw fault;
              }
            });
  }
}
