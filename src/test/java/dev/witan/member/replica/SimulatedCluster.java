package dev.witan.member.replica;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.member.apply.Applied;
import dev.witan.member.lease.LeaseCalls;
import dev.witan.raft.Tuning;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.store.auth.Access;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Stores;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.peer.Change;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** Members, a network and clients in simulated time. Every step is held to the {@link Checker}. */
public final class SimulatedCluster {
  static final int HEARTBEAT = 20;
  public static final int ELECTION = 200;
  public static final int REQUEST_TIMEOUT = 7 * ELECTION;
  static final int PATIENCE = 60 * ELECTION;

  public final Timeline time;
  public final SimulatedNetwork network;
  public final Checker checker;
  final Configuration founders;

  /** What a start may hold of the journal before it applies that. */
  long recoveryBytes = Long.MAX_VALUE;

  long tailBytes = 1 << 25;

  /** Windows of entries that a leader has read from its disk. */
  int logReads;

  /** If not, it is as if every journal were released as soon as the heap's log. */
  boolean readsJournal = true;

  public Tuning tuning = Tuning.of(HEARTBEAT, ELECTION, 48 << 20);
  ChangeRules rules = new ChangeRules(1, Integer.MAX_VALUE, true);
  boolean tickAdvance = true;
  public long checkpointMillis = 300_000;
  long tailEntries = 5000;
  long snapshotEvery = Long.MAX_VALUE;
  public int maxSyncMillis = 2;

  /** A planted bug: writes are confirmed before they are synced. */
  boolean disksLie;

  int restores;

  /** Snapshots that were saved, and that were given up because rows were flushed first. */
  int snapshotsSaved;

  int snapshotsOvertaken;

  /** These three are asked at each start of a member. */
  Function<SimulatedMember, MachineCatalog> codeOf = member -> MachineCatalog.EMPTY;

  LongSupplier cacheBytes = () -> 0;
  LongSupplier clockErrorMillis = () -> 0;

  /** What the founders were restored from, or null. */
  StoreView backup;

  Consumer<SimulatedMember> onElected = member -> {};

  private final List<SimulatedMember> members = new ArrayList<>();
  private final SimulatedMember nobody;
  private long highestLedTerm;
  private int requests;
  private int writes;

  SimulatedCluster(Timeline time, List<String> names) {
    this.time = time;
    checker = new Checker(time);
    network = new SimulatedNetwork(time);
    nobody = new SimulatedMember(this, "nobody", 0, 0);
    var urls = new TreeMap<String, List<String>>();
    names.forEach(name -> urls.put(name, List.of(SimulatedMember.url(name))));
    founders = Configurations.founders(urls, "token");
    for (String name : names) add(name, Configurations.founderId(urls.get(name), "token"), 0);
  }

  /** Founders that have not been started. */
  public static SimulatedCluster blank(String... names) {
    return new SimulatedCluster(new Timeline(1, line -> {}), List.of(names));
  }

  /** A cluster that has elected a leader and settled. */
  public static SimulatedCluster of(String... names) {
    return blank(names).startAll();
  }

  /** To be called before any start. */
  void restoreFounders() {
    var put = PutRequest.newBuilder().setKey(ByteString.copyFromUtf8("restored"));
    var proposal =
        Proposal.newBuilder().setCommand(Command.newBuilder().setPut(put).build().toByteString());
    checker.committed(Entry.newBuilder().setIndex(1).setProposal(proposal).build());
    backup = checker.state();
    members.forEach(founder -> founder.disk.restore(backup));
  }

  SimulatedCluster startAll() {
    members.forEach(SimulatedMember::start);
    converge();
    return this;
  }

  SimulatedMember add(String name, long id, long clusterId) {
    members.add(new SimulatedMember(this, name, id, clusterId));
    return Iterables.getLast(members);
  }

  public List<SimulatedMember> members() {
    return members;
  }

  /** Up, and not known to have been removed. */
  List<SimulatedMember> running() {
    List<Long> removed = checker.configuration().getRemovedList();
    return members.stream()
        .filter(member -> member.isUp() && !removed.contains(member.id()))
        .toList();
  }

  SimulatedMember byId(long id) {
    for (SimulatedMember member : members) {
      if (member.id() == id) return member;
    }
    // Added, and not yet given a machine.
    return nobody;
  }

  public Optional<SimulatedMember> latestLeader() {
    return members.stream()
        .filter(SimulatedMember::leads)
        .max(Comparator.comparingLong(member -> member.status().term()));
  }

  public SimulatedMember leader() {
    runUntil("a leader", () -> latestLeader().isPresent());
    return latestLeader().orElseThrow();
  }

  public List<SimulatedMember> followers() {
    SimulatedMember leader = leader();
    return running().stream().filter(member -> member != leader).toList();
  }

  public void isolate(SimulatedMember member) {
    partition(List.of(member));
  }

  void partition(List<SimulatedMember> side) {
    time.note("partition " + side.stream().map(member -> member.name).toList());
    for (SimulatedMember outside : members) {
      if (side.contains(outside)) continue;
      for (SimulatedMember inside : side) {
        network.cut(inside, outside);
        network.cut(outside, inside);
      }
    }
  }

  /** Writes a value that no other write has. */
  public CompletableFuture<Result<Message>> put(SimulatedMember via) {
    return put(via, 0);
  }

  CompletableFuture<Result<Message>> put(SimulatedMember via, long lease) {
    var put =
        PutRequest.newBuilder()
            .setLease(lease)
            .setKey(ByteString.copyFromUtf8("k" + writes % 5))
            .setValue(ByteString.copyFromUtf8("v" + writes++));
    ByteString command = Command.newBuilder().setPut(put).build().toByteString();
    return write(via, command, result -> checker.wrote(command, result));
  }

  CompletableFuture<Result<Message>> write(SimulatedMember via, Command command) {
    return write(via, command.toByteString(), result -> {});
  }

  private CompletableFuture<Result<Message>> write(
      SimulatedMember via, ByteString command, Consumer<Result<Message>> check) {
    var whole = new CompletableFuture<Result<Message>>();
    Call<Answer> call =
        call(
            result -> {
              whole.complete(Stores.whole(result));
              check.accept(whole.join());
            });
    via.tell(replica -> replica.write(command, call));
    return whole;
  }

  public CompletableFuture<Result<Message>> grant(SimulatedMember via, long lease, long seconds) {
    var grant = LeaseGrantRequest.newBuilder().setID(lease).setTTL(seconds);
    long sent = time.now();
    return write(
        via,
        Command.newBuilder().setLeaseGrant(grant).build().toByteString(),
        result -> {
          if (result instanceof Result.Ok) checker.leases.promised(lease, sent);
        });
  }

  CompletableFuture<Result<LeaseKeepAliveResponse>> renew(SimulatedMember via, long lease) {
    long sent = time.now();
    Call<LeaseKeepAliveResponse> call =
        call(
            result -> {
              if (result instanceof Result.Ok<LeaseKeepAliveResponse> ok && ok.value().getTTL() > 0)
                checker.leases.promised(lease, sent);
            });
    via.tell(replica -> via.process.duties.leases().renew(lease, Access.MEMBER, call));
    return call.answer();
  }

  public CompletableFuture<Result<Optional<Duration>>> timeLeft(SimulatedMember via, long lease) {
    Call<Optional<Duration>> call = call(result -> {});
    via.tell(replica -> LeaseCalls.askTimeLeft(replica, lease, call));
    return call.answer();
  }

  CompletableFuture<Result<StoreView>> read(SimulatedMember via) {
    long shown = checker.shownRevision();
    Call<StoreView> call =
        call(
            result -> {
              if (result instanceof Result.Ok<StoreView> ok) checker.read(shown, ok.value());
            });
    var read = new Call<Applied>(call.deadline(), new CompletableFuture<>());
    var unused = read.answer().thenAccept(result -> call.end(result.map(Applied::view)).run());
    via.tell(replica -> replica.read(read));
    return call.answer();
  }

  CompletableFuture<MembershipOutcome> change(SimulatedMember via, MembershipChange change) {
    return change(via, request(change), false);
  }

  MembershipRequest request(MembershipChange change) {
    return MembershipRequest.of(change)
        .withRequestId("r" + requests++)
        .withTimeout(Duration.ofMillis(5L * ELECTION));
  }

  CompletableFuture<MembershipOutcome> change(
      SimulatedMember via, MembershipRequest request, boolean patient) {
    return change(via, request, Access.MEMBER, patient);
  }

  CompletableFuture<MembershipOutcome> change(
      SimulatedMember via, MembershipRequest request, Caller caller, boolean patient) {
    time.note(via.name + " is asked " + request);
    var ended = new CompletableFuture<MembershipOutcome>();
    var call =
        new Call<MembershipOutcome>(
            time.now() + request.timeout().toMillis(), new CompletableFuture<>());
    int committedBefore = checker.log().size();
    checker.asked(request.requestId().orElseThrow());
    var unused =
        call.answer()
            .thenAccept(
                result ->
                    time.after(
                        0,
                        () -> {
                          MembershipOutcome outcome =
                              ((Result.Ok<MembershipOutcome>) result).value();
                          time.note(via.name + " answers " + outcome);
                          checker.ended(request.change(), outcome, committedBefore);
                          ended.complete(outcome);
                        }));
    var asked =
        new MembershipCall(request, caller, patient, Change.getDefaultInstance(), call.deadline());
    via.tell(
        replica -> replica.changeMembership(asked, outcome -> call.end(Result.ok(outcome)).run()));
    return ended;
  }

  /** Gives an added member a machine with a blank disk, as its join would leave it. */
  SimulatedMember machineFor(String name, long id) {
    return add(name, id, checker.configuration().getClusterId());
  }

  private <T> Call<T> call(Consumer<Result<T>> check) {
    var answer = new CompletableFuture<Result<T>>();
    // A future would swallow the checker's error, so the check runs as an event of its own.
    var unused = answer.thenAccept(result -> time.after(0, () -> check.accept(result)));
    return new Call<>(time.now() + REQUEST_TIMEOUT, answer);
  }

  public <T> T await(CompletableFuture<T> answer) {
    runUntil("an answer", answer::isDone);
    time.run(0);
    return answer.join();
  }

  public void runUntil(String what, BooleanSupplier done) {
    if (!time.runUntil(done, PATIENCE))
      throw new AssertionError("No progress to " + what + ": " + members);
  }

  /** Waits until all running members follow one leader and hold exactly the checker's state. */
  void converge() {
    runUntil(
        "agreement",
        () ->
            latestLeader()
                .filter(leader -> running().stream().allMatch(member -> isLevel(member, leader)))
                .isPresent());
    ByteString expected = Stores.saved(checker.state());
    for (SimulatedMember member : running()) {
      Checker.require(
          Stores.saved(member.process.machine.applied().view()).equals(expected),
          "a replica diverged");
    }
  }

  private boolean isLevel(SimulatedMember member, SimulatedMember leader) {
    MemberStatus status = member.status();
    return status.leader() == leader.id()
        && status.appliedIndex() == checker.log().size()
        && member.process.machine.applied().position().getTerm() == status.term();
  }

  void observe(SimulatedMember member) {
    if (!member.leads()) return;
    long term = member.status().term();
    checker.leads(term, member.disk.incarnation);
    if (term <= highestLedTerm) return;
    highestLedTerm = term;
    time.note(member.name + " leads in term " + term);
    onElected.accept(member);
  }
}
