package dev.witan.contract;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.sum;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Lists;
import dev.witan.api.Ack;
import dev.witan.api.Condition;
import dev.witan.api.Failed.Reason;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import dev.witan.api.MemberInfo;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.RefusalReason;
import dev.witan.api.Transaction;
import dev.witan.support.Asks;
import dev.witan.support.Ports;
import dev.witan.support.Tally;
import dev.witan.testkit.TestMember;
import java.util.List;
import java.util.OptionalLong;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Test;

class KvContractTest extends Contract {
  @Test
  void aKeyIsWrittenReadAndDeleted() {
    assertThat(get(witan, key)).isInstanceOf(Kv.Missing.class);
    long created = put(witan, key, "one");
    long changed = put(witan, key, "zwölf");
    var entry =
        new KeyValue(
            ByteString.fromString(key), ByteString.fromString("zwölf"), created, changed, 2, 0);
    assertThat(get(witan, key)).isEqualTo(new Kv.Found(entry, changed));
    Kv.DeleteReply deleted = reply(to -> new Kv.Delete(key, to));
    assertThat(deleted).isEqualTo(new Kv.Deleted(1, changed + 1));
    assertThat(get(witan, key)).isEqualTo(new Kv.Missing(changed + 1));
  }

  @Test
  void bytesNeedNotBeText() {
    ByteString bytes = ByteString.fromString(key).concat(ByteString.fromInts(0, 0x80, 0xff, 0xff));
    Kv.PutReply stored = reply(to -> new Kv.Put(bytes, bytes, to));
    assertThat(stored).isInstanceOf(Kv.Stored.class);
    assertThat(range(witan, Read.of(Keys.prefix(bytes))).entries())
        .extracting(KeyValue::key, KeyValue::value)
        .containsExactly(tuple(bytes, bytes));
  }

  @Test
  void aRangeIsPagedReversedAndReadInThePast() {
    long first = put(witan, key + "/a", "1");
    put(witan, key + "/b", "2");
    put(witan, key + "/c", "3");
    put(witan, key + "0", "outside");
    Read all = Read.of(Keys.prefix(key + "/"));

    Kv.Page page = range(witan, all.withLimit(2));
    assertThat(page.entries()).extracting(KeyValue::text).containsExactly("1", "2");
    assertThat(page).extracting(Kv.Page::count, Kv.Page::more).containsExactly(3L, true);
    assertThat(values(Read.of(all.keys().after(page.entries().get(1).key())))).containsExactly("3");
    assertThat(values(all.inReverse().withLimit(2))).containsExactly("3", "2");
    assertThat(values(all.atRevision(first))).containsExactly("1");
    assertThat(values(all.withoutValues())).containsExactly("", "", "");
    assertThat(values(Read.of(Keys.between(key + "/b", key + "/c")))).containsExactly("2");
  }

  @Test
  void aTransactionRunsOneBranchByItsConditions() {
    var create =
        Transaction.when(Condition.absent(key)).then(Op.put(key, "mine")).otherwise(Op.get(key));
    Kv.Committed won = txn(create);
    long revision = won.revision();
    assertThat(won).isEqualTo(new Kv.Committed(true, List.of(new Kv.Stored(revision)), revision));
    KeyValue read = ((Kv.Found) get(witan, key)).entry();
    assertThat(txn(create))
        .isEqualTo(
            new Kv.Committed(
                false, List.of(new Kv.Page(List.of(read), 1, false, revision)), revision));

    assertThat(txn(Transaction.when(Condition.valueIs(key, "yours"))).held()).isFalse();
    var swap =
        Transaction.when(
                Condition.unchanged(read), Condition.present(key), Condition.valueIs(key, "mine"))
            .then(Transaction.of(Op.delete(key)));
    assertThat(txn(swap).results())
        .containsExactly(
            new Kv.Committed(true, List.of(new Kv.Deleted(1, revision + 1)), revision + 1));
    assertThat(txn(swap).held()).isFalse();
  }

  @Test
  void compactedHistoryCannotBeRead() {
    long old = put(witan, key, "old");
    long now = put(witan, key, "new");
    Ack compacted = reply(to -> new Kv.Compact(now, to));
    assertThat(compacted).isEqualTo(new Ack.Ok());
    Kv.RangeReply past = reply(to -> new Kv.Range(Op.get(key).atRevision(old), to));
    assertRefused(past, Reason.COMPACTED);
  }

  @Test
  void aMachineRunsCommandsAndQueriesAndOneThatThrowsChangesNothing() {
    long before = ((Machines.Replied<Long>) sum(witan)).value();
    assertThat(add(witan, 5)).isEqualTo(new Machines.Replied<>(before + 5, 1));
    assertThat(assertRefused(add(witan, -1), Reason.MACHINE).message())
        .contains("a tally only rises");
    Machines.Reply<Long> whatIf = reply(to -> new Machines.Query<>(Tally.V1, 100L, to));
    assertThat(whatIf).isEqualTo(new Machines.Replied<>(before + 105, 1));
    assertThat(sum(other())).isEqualTo(new Machines.Replied<>(before + 5, 1));
  }

  @Test
  void membersAreListedAddedOnceUpdatedAndRemoved() {
    var addition =
        MembershipRequest.of(new MembershipChange.AddLearner(List.of(unusedUrl())))
            .withRequestId(key);
    long id = changed(addition).memberId();
    assertThat(changed(addition).memberId()).isEqualTo(id);
    String moved = unusedUrl();
    changed(MembershipRequest.of(new MembershipChange.UpdatePeerUrls(id, List.of(moved))));
    assertThat(changed(MembershipRequest.of(new MembershipChange.ListMembers())).members())
        .hasSize(4)
        .contains(
            new MemberInfo(
                id, "", List.of(MemberInfo.peerUrl(moved)), List.of(), MemberInfo.Role.LEARNER));
    assertThat(
            refusal(
                MembershipRequest.of(new MembershipChange.Promote(id)).withTimeout(ofSeconds(1))))
        .isEqualTo(RefusalReason.LEARNER_NOT_CAUGHT_UP);
    assertThat(changed(MembershipRequest.of(new MembershipChange.Remove(id))).members()).hasSize(3);
    assertThat(refusal(MembershipRequest.of(new MembershipChange.Remove(1))))
        .isEqualTo(RefusalReason.UNKNOWN_MEMBER);
    assertThat(refusal(MembershipRequest.of(null))).isEqualTo(RefusalReason.INVALID_REQUEST);
  }

  @Test
  void aFollowerNamesTheLeaderOrTakesItsPlace() {
    var transfer =
        MembershipRequest.of(new MembershipChange.TransferLeadership(OptionalLong.of(via.id())));
    assertThat(outcome(transfer.withoutForwarding()))
        .isInstanceOfSatisfying(
            MembershipOutcome.NotLeader.class,
            refused ->
                assertThat(refused.leader().map(MemberInfo::id)).contains(cluster.leader().id()));
    changed(transfer);
    assertThat(cluster.leader()).isEqualTo(via);
  }

  @Test
  void aMemberLeaves() {
    TestMember leaver = cluster.add();
    witan = door == Door.START ? leaver.embedded() : leaver.client();
    MembershipChange leave =
        door == Door.START
            ? new MembershipChange.Leave(false)
            : new MembershipChange.LeaveById(leaver.id(), false);
    MembershipOutcome.Ok left = changed(MembershipRequest.of(leave));
    assertThat(left.memberId()).isEqualTo(leaver.id());
    assertThat(left.members()).hasSize(3).noneMatch(member -> member.id() == leaver.id());
    cluster.await("the leaver to know", () -> !cluster.members().contains(leaver));
    leaver.stop();
  }

  private static String unusedUrl() {
    return "http://127.0.0.1:" + Ports.free();
  }

  private List<String> values(Read read) {
    return Lists.transform(range(witan, read).entries(), KeyValue::text);
  }

  private Kv.Committed txn(Transaction txn) {
    return Asks.<Kv.TxnReply, Kv.Committed>ask(
        witan, Kv.Committed.class, to -> new Kv.Txn(txn, to));
  }

  private MembershipOutcome outcome(MembershipRequest request) {
    return reply(to -> new Members.Change(request, to));
  }

  private MembershipOutcome.Ok changed(MembershipRequest request) {
    return Asks.<MembershipOutcome, MembershipOutcome.Ok>ask(
        witan, MembershipOutcome.Ok.class, to -> new Members.Change(request, to));
  }

  private RefusalReason refusal(MembershipRequest request) {
    return ((MembershipOutcome.ClusterChangeNotPermitted) outcome(request)).reason();
  }
}
