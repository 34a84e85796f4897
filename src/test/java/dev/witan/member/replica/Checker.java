package dev.witan.member.replica;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.member.apply.Applied;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Stores;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The guarantees, checked at each step against one log and one store that know no faults. */
public final class Checker {
  private static final Comparator<Position> BY_RECENCY =
      Comparator.comparingLong(Position::getTerm).thenComparingLong(Position::getIndex);

  final LeaseChecker leases;
  final EntityChecker entities = new EntityChecker();

  private final Map<Long, Long> leaderOfTerm = new HashMap<>();
  private final Map<List<Long>, Entry> entryAt = new HashMap<>();
  private final List<Entry> log = new ArrayList<>();
  private final Store store = Stores.inMemory();
  private final List<Long> revisionAfter = new ArrayList<>();
  private final Map<ByteString, Result<Message>> results = new HashMap<>();
  private final Set<ByteString> disowned = new HashSet<>();
  private final Set<List<Long>> proposals = new HashSet<>();

  private final Set<Long> realBallots = new HashSet<>();
  private final Map<List<Long>, Long> voteOf = new HashMap<>();

  private final Set<String> decided = new HashSet<>();

  /** Per request id, the calls that have not ended in "nothing changed". */
  private final Map<String, Integer> mayTakeEffect = new HashMap<>();

  /** Per request id of a leave, the member that its first try is to remove. */
  private final Map<String, Long> meantToGo = new HashMap<>();

  private Configuration configuration = Configuration.getDefaultInstance();

  /** The highest revision that any client has been shown. */
  private long shown;

  Checker(Timeline time) {
    leases = new LeaseChecker(time);
  }

  /** Gives the store every version that any member will have. */
  void use(MachineCatalog catalog) {
    store.use(catalog);
  }

  long shownRevision() {
    return shown;
  }

  List<Entry> log() {
    return log;
  }

  public StoreView state() {
    return store.view();
  }

  void leads(long term, long incarnation) {
    require(
        leaderOfTerm.computeIfAbsent(term, unused -> incarnation) == incarnation,
        "two leaders in one term");
  }

  void sent(SimulatedDisk disk, Envelope envelope) {
    LogWrite durable = disk.lastWrite();
    if (envelope.getTerm() > durable.getTerm()) {
      require(
          envelope.getTerm() <= disk.recover().term(),
          "a message went before its term was durable");
    }
    if (envelope.hasVoteRequest() && !envelope.getVoteRequest().getPreVote()) {
      realBallots.add(envelope.getVoteRequest().getBallot());
      voted(envelope, envelope.getFromIncarnation());
    }
    if (envelope.getVoteReply().getGranted()
        && realBallots.contains(envelope.getVoteReply().getBallot())) {
      voted(envelope, envelope.getToIncarnation());
    }
    for (Proposal proposal : envelope.getForward().getProposalsList())
      leases.forwarded(parse(proposal.getCommand()));
    for (Entry entry : envelope.getAppend().getEntriesList()) {
      Entry first = entryAt.putIfAbsent(List.of(entry.getIndex(), entry.getTerm()), entry);
      require(first == null || first.equals(entry), "two entries at one index and term");
    }
    if (envelope.hasAppendAccepted() && envelope.getTerm() == durable.getTerm()) {
      require(
          envelope.getAppendAccepted().getIndex() <= disk.recover().lastIndex(),
          "entries were acknowledged before they were durable");
    }
  }

  private void voted(Envelope envelope, long candidate) {
    var voter = List.of(envelope.getFromIncarnation(), envelope.getTerm());
    require(
        voteOf.computeIfAbsent(voter, unused -> candidate) == candidate, "two votes in one term");
  }

  /** Were every member to restart now, none that lacks the entry could win an election. */
  void cannotBeOverwritten(Entry entry, List<SimulatedDisk> disks) {
    var logs = new HashMap<Long, DurableState>();
    disks.forEach(disk -> logs.put(disk.incarnation, disk.recover()));
    for (DurableState rival : logs.values()) {
      boolean holds =
          rival.base().getIndex() >= entry.getIndex() || rival.entries().contains(entry);
      if (holds) continue;
      List<Peer> voters = Configurations.voters(latestConfiguration(rival));
      long support =
          voters.stream()
              .map(voter -> logs.get(voter.getIncarnation()))
              .filter(voter -> voter != null && BY_RECENCY.compare(end(voter), end(rival)) <= 0)
              .count();
      require(2 * support <= voters.size(), "an entry was committed that a rival could overwrite");
    }
  }

  private static Position end(DurableState log) {
    if (log.entries().isEmpty()) return log.base();
    return Position.newBuilder()
        .setIndex(log.lastIndex())
        .setTerm(Iterables.getLast(log.entries()).getTerm())
        .build();
  }

  private static Configuration latestConfiguration(DurableState log) {
    return Lists.reverse(log.entries()).stream()
        .filter(Entry::hasConfiguration)
        .map(Entry::getConfiguration)
        .findFirst()
        .orElse(log.snapshot().getConfiguration());
  }

  void committed(Entry entry) {
    if (entry.getIndex() <= log.size()) {
      require(log.get((int) entry.getIndex() - 1).equals(entry), "a committed entry was replaced");
      return;
    }
    require(entry.getIndex() == log.size() + 1, "an entry was skipped");
    log.add(entry);
    if (entry.hasConfiguration()) reconfigured(entry.getConfiguration());
    if (entry.hasProposal()) {
      ByteString command = entry.getProposal().getCommand();
      require(!disowned.contains(command), "a write reported as never proposed was applied");
      Command parsed = parse(command);
      store.advanceTime(entry.getTimeMillis());
      boolean repeated = results.put(command, Stores.whole(store.apply(parsed))) != null;
      // Unlike puts, the commands on leases are often alike.
      require(
          proposals.add(List.of(entry.getProposal().getOrigin(), entry.getProposal().getSequence()))
              && !(repeated && parsed.hasPut()),
          "a proposal was applied twice");
      leases.committed(parsed, store.takeTouchedLeases(), store.view());
    }
    StoreView after = store.view();
    revisionAfter.add(after.revision());
    entities.committed(entry, after);
  }

  Configuration configuration() {
    return configuration;
  }

  private void reconfigured(Configuration next) {
    require(!voterIds(next).isEmpty(), "the last voter left");
    require(
        configuration.getMembersCount() == 0
            || Sets.symmetricDifference(voterIds(configuration), voterIds(next)).size() <= 1,
        "two voters changed at once");
    int version = ProtocolVersion.inEffect(next);
    require(version >= ProtocolVersion.inEffect(configuration), "the protocol version fell");
    if (configuration.getClusterId() == 0 && next.getFoundedAtMicros() != 0)
      store.beginAt(next.getFoundedAtMicros());
    store.upgradeMachines(next, news -> {});
    for (Peer member : next.getMembersList()) {
      require(
          version == ProtocolVersion.inEffect(configuration)
              || member.getProfile().getProtocolVersion() >= version,
          "a protocol version took effect that a member lacks");
      require(!configuration.getRemovedList().contains(member.getId()), "a removed id came back");
      require(!member.getVoter() || member.getIncarnation() != 0, "a voter has no incarnation");
      long before =
          Configurations.find(configuration, member.getId()).map(Peer::getIncarnation).orElse(0L);
      require(before == 0 || before == member.getIncarnation(), "a member changed its incarnation");
    }
    if (!next.getDecisionsList().equals(configuration.getDecisionsList())) {
      String requestId = Iterables.getLast(next.getDecisionsList()).getRequestId();
      require(decided.add(requestId), "a change was applied twice");
      Long meant = meantToGo.get(requestId);
      require(
          meant == null || meant.equals(Iterables.getLast(next.getRemovedList())),
          "a retry changed its target, and removed a bystander");
      require(
          mayTakeEffect.get(requestId) > 0,
          "a change was applied after its caller was told that nothing changed");
    }
    configuration = next;
  }

  private static Set<Long> voterIds(Configuration configuration) {
    return Configurations.voters(configuration).stream()
        .map(Peer::getId)
        .collect(Collectors.toSet());
  }

  void asked(String requestId) {
    mayTakeEffect.merge(requestId, 1, Integer::sum);
  }

  /** Tells whom the first try of a request is to remove. */
  void meansToRemove(String requestId, long member) {
    meantToGo.putIfAbsent(requestId, member);
  }

  void ended(MembershipChange change, MembershipOutcome outcome, int committedBefore) {
    String requestId = outcome.requestId();
    require(
        meantToGo.getOrDefault(requestId, outcome.memberId()) == outcome.memberId(),
        "a retry changed its target");
    if (outcome instanceof MembershipOutcome.LeaderGone) return;
    if (!(outcome instanceof MembershipOutcome.Ok ok)) {
      boolean possible = mayTakeEffect.merge(requestId, -1, Integer::sum) > 0;
      require(
          possible || !decided.contains(requestId),
          "a caller was told that nothing changed, but it had");
    } else if (change instanceof MembershipChange.ListMembers) {
      require(
          configurationsSince(committedBefore)
              .map(MembershipRequests::members)
              .anyMatch(ok.members()::equals),
          "a list of members was stale");
    } else if (!(change instanceof MembershipChange.TransferLeadership)) {
      // A leave is also done if another request removed the member.
      boolean done =
          decided.contains(requestId) || configuration.getRemovedList().contains(ok.memberId());
      require(done, "a change was reported as committed before it was");
    }
  }

  private Stream<Configuration> configurationsSince(int index) {
    int from = Math.max(index - 1, 0);
    while (!log.get(from).hasConfiguration()) from--;
    return log.subList(from, log.size()).stream()
        .filter(Entry::hasConfiguration)
        .map(Entry::getConfiguration);
  }

  void applied(Applied applied) {
    require(
        applied.view().revision() == revisionAfter.get((int) applied.index() - 1),
        "a replica diverged");
    entities.applied(applied);
  }

  /** Each command must be unlike any other. */
  void wrote(ByteString command, Result<Message> result) {
    if (result instanceof Result.Ok<Message> ok) {
      require(
          result.equals(results.get(command)),
          "a write was acknowledged with a result it did not have");
      shown = Math.max(shown, ((PutResponse) ok.value()).getHeader().getRevision());
    } else if (result.equals(Result.failed(MemberErrors.NEVER_PROPOSED))) {
      require(!results.containsKey(command), "a write reported as never proposed was applied");
      disowned.add(command);
    }
  }

  void read(long shownAtStart, StoreView view) {
    require(view.revision() >= shownAtStart, "a linearizable read was stale");
    shown = Math.max(shown, view.revision());
  }

  public static void require(boolean holds, String violation) {
    if (!holds) throw new AssertionError(violation);
  }

  private static Command parse(ByteString command) {
    try {
      return Command.parseFrom(command);
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError(e);
    }
  }
}
