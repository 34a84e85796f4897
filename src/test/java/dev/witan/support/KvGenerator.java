package dev.witan.support;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.Compare.CompareTarget;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.util.Collections;
import java.util.Random;

/**
 * Seeded random key-value requests, valid and invalid, over few enough keys that they collide.
 *
 * <p>It avoids two requests that crash etcd 3.4: an unknown sort option, and a txn that deletes to
 * the open end and then puts with an {@code ignore_*} flag.
 */
public final class KvGenerator {
  private static final byte[] ALPHABET = {0, 'a', 'b', 'c', (byte) 0x80, (byte) 0xff};
  private static final ByteString OPEN_END = ByteString.copyFrom(new byte[] {0});

  private final Random random;
  private long revision;

  /** Whether this request may delete to the open end; otherwise it may use the ignore flags. */
  private boolean openDeletes;

  public KvGenerator(long seed) {
    random = new Random(seed);
  }

  /** A range, put, delete, txn or compaction request for a store at the given revision. */
  public Message next(long currentRevision) {
    revision = currentRevision;
    openDeletes = oneIn(3);
    int kind = random.nextInt(100);
    if (kind < 30) return range();
    if (kind < 55) return put();
    if (kind < 60) return delete();
    if (kind < 98) return txn(3);
    return CompactionRequest.newBuilder().setRevision(someRevision()).setPhysical(oneIn(2)).build();
  }

  /** Now and then empty, which is invalid. */
  public ByteString key() {
    return oneIn(150) ? ByteString.EMPTY : bytes(1 + random.nextInt(2));
  }

  /** Empty, open, or a key that may lie on either side of the range's start. */
  public ByteString rangeEnd() {
    return oneIn(3) ? ByteString.EMPTY : oneIn(3) ? OPEN_END : key();
  }

  /** Mostly recent; sometimes ancient, in the future, zero or negative. */
  public long someRevision() {
    if (oneIn(12)) return random.nextInt(5) - 2L;
    return revision + 1 - random.nextInt(oneIn(3) ? 60 : 8);
  }

  private RangeRequest range() {
    var range = RangeRequest.newBuilder().setKey(key()).setRangeEnd(rangeEnd());
    if (oneIn(2)) range.setLimit(oneIn(20) ? Long.MAX_VALUE : random.nextInt(8) - 1);
    if (oneIn(3)) range.setRevision(someRevision());
    if (oneIn(2)) range.setSortOrderValue(random.nextInt(3)).setSortTargetValue(random.nextInt(5));
    if (oneIn(10)) range.setMinModRevision(someRevision());
    if (oneIn(10)) range.setMaxModRevision(someRevision());
    if (oneIn(10)) range.setMinCreateRevision(someRevision());
    if (oneIn(10)) range.setMaxCreateRevision(someRevision());
    return range.setSerializable(oneIn(3)).setKeysOnly(oneIn(6)).setCountOnly(oneIn(8)).build();
  }

  private PutRequest put() {
    var put = PutRequest.newBuilder().setKey(key()).setPrevKv(oneIn(2));
    if (!openDeletes) put.setIgnoreValue(oneIn(10)).setIgnoreLease(oneIn(10));
    if (!put.getIgnoreValue() || oneIn(8)) put.setValue(value());
    if (oneIn(30)) put.setLease(1 + random.nextInt(9));
    return put.build();
  }

  private DeleteRangeRequest delete() {
    ByteString end = oneIn(3) ? rangeEnd() : ByteString.EMPTY;
    return DeleteRangeRequest.newBuilder()
        .setKey(key())
        .setRangeEnd(end.equals(OPEN_END) && !openDeletes ? ByteString.EMPTY : end)
        .setPrevKv(oneIn(2))
        .build();
  }

  private TxnRequest txn(int levels) {
    var txn = TxnRequest.newBuilder();
    for (int i = random.nextInt(3); i > 0; i--) txn.addCompare(compare());
    for (int i = random.nextInt(5); i > 0; i--) txn.addSuccess(op(levels));
    for (int i = random.nextInt(4); i > 0; i--) txn.addFailure(op(levels));
    // Around the default limit of 128, less what the enclosing levels use.
    if (oneIn(100)) txn.addAllCompare(Collections.nCopies(122 + random.nextInt(8), compare()));
    return txn.build();
  }

  private RequestOp op(int levels) {
    var op = RequestOp.newBuilder();
    if (oneIn(200)) return op.build();
    int kind = random.nextInt(levels > 1 ? 10 : 8);
    if (kind < 3) return op.setRequestRange(range()).build();
    if (kind < 7) return op.setRequestPut(put()).build();
    if (kind < 8) return op.setRequestDeleteRange(delete()).build();
    return op.setRequestTxn(txn(levels - 1)).build();
  }

  private Compare compare() {
    int target = random.nextInt(oneIn(20) ? 6 : 5);
    var compare =
        Compare.newBuilder()
            .setKey(key())
            .setRangeEnd(oneIn(3) ? rangeEnd() : ByteString.EMPTY)
            .setTargetValue(target)
            .setResultValue(random.nextInt(oneIn(20) ? 5 : 4));
    switch (oneIn(10) ? random.nextInt(6) : target) {
      case CompareTarget.VERSION_VALUE -> compare.setVersion(random.nextInt(4));
      case CompareTarget.CREATE_VALUE -> compare.setCreateRevision(someRevision());
      case CompareTarget.MOD_VALUE -> compare.setModRevision(someRevision());
      case CompareTarget.VALUE_VALUE -> compare.setValue(value());
      case CompareTarget.LEASE_VALUE -> compare.setLease(random.nextInt(3) - 1);
      default -> compare.clearTargetUnion();
    }
    return compare.build();
  }

  private ByteString value() {
    return bytes(random.nextInt(3));
  }

  private ByteString bytes(int length) {
    byte[] bytes = new byte[length];
    for (int i = 0; i < length; i++) bytes[i] = ALPHABET[random.nextInt(ALPHABET.length)];
    return ByteString.copyFrom(bytes);
  }

  private boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }
}
