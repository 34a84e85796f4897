package dev.witan.store.kv;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.command;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.get;
import static dev.witan.store.Kv.op;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.txn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class KvRequestsTest {
  private static Optional<RpcError> check(TxnRequest.Builder txn) {
    return KvRequests.check(txn.build(), 128);
  }

  @Test
  void everyRequestNeedsAKey() {
    assertThat(
            List.of(
                txn(get("")),
                txn(put("", "v")),
                txn(txn(delete("", "z"))),
                txn().addCompare(Compare.getDefaultInstance())))
        .allSatisfy(txn -> assertThat(check(txn)).contains(StoreErrors.EMPTY_KEY));
  }

  @Test
  void aPutMayNotProvideWhatItIgnores() {
    assertThat(KvRequests.check(put("a", "v").setIgnoreValue(true).build()))
        .contains(StoreErrors.VALUE_PROVIDED);
    assertThat(KvRequests.check(put("a", "v").setIgnoreLease(true).setLease(1).build()))
        .contains(StoreErrors.LEASE_PROVIDED);
  }

  @Test
  void sortOptionsMustBeKnown() {
    assertThat(KvRequests.check(all().setSortOrderValue(3).build()))
        .contains(StoreErrors.INVALID_SORT_OPTION);
    assertThat(KvRequests.check(all().setSortTargetValue(5).build()))
        .contains(StoreErrors.INVALID_SORT_OPTION);
  }

  @Test
  void anOpMustHoldARequest() {
    assertThat(check(txn().addFailure(RequestOp.getDefaultInstance())))
        .contains(StoreErrors.KEY_NOT_FOUND);
  }

  @Test
  void aNestedTxnGetsWhatItsParentsLongestListLeaves() {
    var request =
        txn(txn(get("a"), get("a"), get("a")))
            .addFailure(op(get("a")))
            .addFailure(op(get("a")))
            .build();
    assertThat(KvRequests.check(request, 5)).isEmpty();
    assertThat(KvRequests.check(request, 4)).contains(StoreErrors.TOO_MANY_OPS);
  }

  @Test
  void aBranchMayNotPutAKeyTwiceOrPutAndDeleteIt() {
    var put = put("b", "v");
    assertThat(
            List.of(
                txn(put, put),
                txn().addFailure(op(put)).addFailure(op(put)),
                txn(put, delete("b", "")),
                txn(delete("a", "c"), put),
                txn(put, txn(put)),
                txn(txn(put), txn().addFailure(op(put))),
                txn(txn(put), delete("b", "")),
                txn(txn(delete("b", "")), txn(put))))
        .allSatisfy(txn -> assertThat(check(txn)).contains(StoreErrors.DUPLICATE_KEY));
  }

  @Test
  void overlappingDeletesAndAlternativeBranchesAreNoDuplicates() {
    var put = put("b", "v");
    assertThat(
            List.of(
                txn(delete("a", "c"), delete("b", "d")),
                txn(delete("a", "b"), delete("c", "a"), put),
                txn(put).addFailure(op(put)),
                txn(txn(put).addFailure(op(put))),
                txn(txn(delete("b", "")).addFailure(op(put)))))
        .allSatisfy(txn -> assertThat(check(txn)).isEmpty());
  }

  @Test
  void openEndedDeletesAndLaterSiblingsEscapeTheDuplicateCheck() {
    assertThat(check(txn(put("b", "v"), delete("a", "\0")))).isEmpty();
    assertThat(check(txn(txn(put("b", "v")), txn(delete("b", ""))))).isEmpty();
  }

  @Test
  void theDeepestTxnAllowedStillParsesInsideACommand() throws IOException {
    var deepest = txn(put("a", "v"));
    for (int i = 1; i < KvRequests.MAX_TXN_LEVELS; i++) deepest = txn(deepest);
    Command command = command(deepest.build());

    assertThat(check(deepest)).isEmpty();
    assertThat(Command.parseFrom(command.toByteString())).isEqualTo(command);
    assertThat(check(txn(deepest))).contains(StoreErrors.NESTED_TOO_DEEPLY);
  }

  @Test
  void onlyATxnOfRangesIsReadOnly() {
    assertThat(KvRequests.isReadOnly(txn(get("a")).build())).isTrue();
    assertThat(KvRequests.isReadOnly(txn(get("a")).addFailure(op(put("a", ""))).build())).isFalse();
    assertThat(KvRequests.isReadOnly(txn(txn(get("a"))).build())).isFalse();
  }

  @Test
  void aTxnIsSerializableIfEveryOpIs() {
    var local = get("a").setSerializable(true);
    assertThat(KvRequests.isSerializable(txn().build())).isTrue();
    assertThat(KvRequests.isSerializable(txn(local).build())).isTrue();
    assertThat(KvRequests.isSerializable(txn(local).addFailure(op(get("a"))).build())).isFalse();
  }
}
