package dev.witan.store.auth;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.edge.service.LockQueue;
import dev.witan.store.Kv;
import dev.witan.store.Store;
import dev.witan.store.index.KeySet;
import dev.witan.support.KvGenerator;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.LeaseRenewals;
import dev.witan.wire.store.LeaseTtls;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds {@link Rights} to a model that tries every key of a small universe, one by one. */
class RightsPropertyTest {
  private static final String LETTERS = "\0abc\u0080\u00ff";

  /** Longer than the generator's keys, so that every gap between two bounds has one. */
  private static final List<String> UNIVERSE = universe();

  private static final Caller APP = Users.caller("app");

  private final Store store = Stores.inMemory();
  private final Set<String> readable = new HashSet<>();
  private final Set<String> writable = new HashSet<>();

  @Test
  void aRequestIsPermittedExactlyIfEveryKeyThatItCouldTouchIs() {
    Multiset<String> seen = HashMultiset.create();
    for (int seed = 0; seed < 40; seed++) new RightsPropertyTest().check(seed, seen);

    for (String kind :
        List.of("RangeRequest", "PutRequest", "DeleteRangeRequest", "TxnRequest", "lease")) {
      assertThat(seen.count(kind + true)).as(kind).isGreaterThan(20);
      assertThat(seen.count(kind + false)).as(kind).isGreaterThan(20);
    }
  }

  @Test
  void aLockNeedsReadOnItsNameAndWriteOnItsKeyAndItsLeases() {
    Users.rootAndApp().forEach(this::apply);
    apply(Users.grant("app", Permission.Type.READ, "l/", "l0"));
    apply(Users.grant("app", Permission.Type.WRITE, "l/a", "l/c"));
    apply(Users.grant("app", Permission.Type.WRITE, "w/", "w0"));
    Kv.apply(store, LeaseGrantRequest.newBuilder().setID(0xb));
    Kv.apply(store, Kv.put("secret", "").setLease(0xb));

    assertThat(permits(rights -> LockQueue.mayEnter(rights, Kv.bytes("l"), 0xa))).isTrue();
    assertThat(permits(rights -> LockQueue.mayEnter(rights, Kv.bytes("l"), 0xb))).isFalse();
    assertThat(permits(rights -> LockQueue.mayEnter(rights, Kv.bytes("l"), 0xc))).isFalse();
    assertThat(permits(rights -> LockQueue.mayEnter(rights, Kv.bytes("l"), 0))).isFalse();
    assertThat(permits(rights -> LockQueue.mayEnter(rights, Kv.bytes("w"), 0xa))).isFalse();
  }

  private void check(long seed, Multiset<String> seen) {
    var generator = new KvGenerator(seed);
    var random = new Random(seed);
    grantSome(generator, random);
    for (int i = 0; i < 100; i++) {
      Message request = generator.next(store.view().revision());
      if (hasEmptyKey(request)) continue;
      boolean expected = model(request);
      seen.add(request.getClass().getSimpleName() + expected);
      assertThat(isPermitted(request)).as("seed %d: %s", seed, request).isEqualTo(expected);

      long lease = 1L + i % 9;
      List<String> keys = keysOf(lease);
      if (!keys.isEmpty()) seen.add("lease" + writable.containsAll(keys));
      var renewal = LeaseRenewals.newBuilder().addIds(lease).addCallers(APP);
      assertThat(((LeaseTtls) Kv.apply(store, renewal)).getTtls(0) > 0)
          .isEqualTo(writable.containsAll(keys));
      assertThat(
              permits(
                  rights ->
                      rights.may(Kv.command(LeaseRevokeRequest.newBuilder().setID(lease).build()))))
          .isEqualTo(writable.containsAll(keys));
      assertThat(permits(rights -> rights.mayReadKeysOf(lease)))
          .isEqualTo(readable.containsAll(keys));
      if (i % 4 == 0)
        Kv.apply(store, Kv.put(UNIVERSE.get(random.nextInt(UNIVERSE.size())), "").setLease(lease));
    }
  }

  private void grantSome(KvGenerator generator, Random random) {
    Users.rootAndApp().forEach(this::apply);
    apply(Users.revokeRole("app", "app"));
    for (int i = 1; i <= 9; i++) {
      Kv.apply(store, LeaseGrantRequest.newBuilder().setID(i));
      String role = "r" + i;
      ByteString key = generator.key();
      ByteString end = generator.rangeEnd();
      var type = Permission.Type.forNumber(random.nextInt(3));
      apply(Users.addRole(role));
      apply(Users.grantRole("app", role));
      if (store.apply(Users.grant(role, type, KeySet.text(key), KeySet.text(end)))
          instanceof Result.Failed) continue;
      if (type != Permission.Type.WRITE) readable.addAll(keysIn(key, end));
      if (type != Permission.Type.READ) writable.addAll(keysIn(key, end));
    }
  }

  /** Writes are asked of the store itself, where a refusal must change nothing. */
  private boolean isPermitted(Message request) {
    if (request instanceof RangeRequest range) return permits(rights -> rights.may(range));
    long before = store.view().revision();
    Result<Message> result =
        Stores.whole(store.apply(Kv.command(request).toBuilder().setCaller(APP).build()));
    boolean denied = result.equals(Result.failed(AccessErrors.PERMISSION_DENIED));
    if (denied) assertThat(store.view().revision()).isEqualTo(before);
    return !denied;
  }

  private boolean model(Message request) {
    if (request instanceof RangeRequest range)
      return readable.containsAll(keysIn(range.getKey(), range.getRangeEnd()));
    if (request instanceof Compare compare)
      return readable.containsAll(keysIn(compare.getKey(), compare.getRangeEnd()));
    if (request instanceof PutRequest put)
      return mayChange(keysIn(put.getKey(), ByteString.EMPTY), put.getPrevKv())
          && writable.containsAll(keysOf(put.getLease()));
    if (request instanceof DeleteRangeRequest delete)
      return mayChange(keysIn(delete.getKey(), delete.getRangeEnd()), delete.getPrevKv());
    return !(request instanceof CompactionRequest) && partsOf(request).allMatch(this::model);
  }

  private boolean mayChange(List<String> keys, boolean returned) {
    return writable.containsAll(keys) && (!returned || readable.containsAll(keys));
  }

  private static boolean hasEmptyKey(Message request) {
    var key = request.getDescriptorForType().findFieldByName("key");
    return key != null
        ? !request.hasField(key)
        : partsOf(request).anyMatch(RightsPropertyTest::hasEmptyKey);
  }

  private static Stream<Message> partsOf(Message request) {
    return request.getAllFields().values().stream()
        .flatMap(field -> field instanceof List<?> list ? list.stream() : Stream.of(field))
        .filter(Message.class::isInstance)
        .map(Message.class::cast);
  }

  private List<String> keysOf(long lease) {
    return Lists.transform(store.view().keysOf(lease), KeySet::text);
  }

  private static List<String> keysIn(ByteString key, ByteString rangeEnd) {
    String from = KeySet.text(key);
    String to = KeySet.text(rangeEnd);
    return UNIVERSE.stream()
        .filter(
            each ->
                each.equals(from)
                    || (each.compareTo(from) > 0 && (to.equals("\0") || each.compareTo(to) < 0)))
        .toList();
  }

  private boolean permits(Predicate<Rights> need) {
    return store.view().refusal(APP, need).isEmpty();
  }

  private void apply(Command command) {
    store.apply(command).orThrow();
  }

  private static List<String> universe() {
    var keys = new ArrayList<>(List.of(""));
    for (int i = 0; keys.get(i).length() < 3; i++) {
      for (int letter = 0; letter < LETTERS.length(); letter++)
        keys.add(keys.get(i) + LETTERS.charAt(letter));
    }
    return keys.subList(1, keys.size());
  }
}
