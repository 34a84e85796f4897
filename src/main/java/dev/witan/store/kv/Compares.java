package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.Compare.CompareTarget;
import java.util.function.Function;

/** Evaluates a transaction's conditions. */
final class Compares {
  private static final Version MISSING = new Version.Tombstone(new byte[0], 0);

  private Compares() {}

  static boolean holds(StoreView state, Compare compare, Function<Version, ByteString> values) {
    if (compare.getRangeEnd().isEmpty()) {
      Version only = state.get(compare.getKey(), state.revision());
      return only == null ? holdsForMissing(compare) : holdsFor(compare, only, values);
    }
    KeyRange range = KeyRange.of(compare.getKey(), compare.getRangeEnd());
    if (state.keys().count(range, state.revision()) == 0) return holdsForMissing(compare);
    return state
        .keys()
        .scan(range, state.revision(), false, found -> holdsFor(compare, found, values));
  }

  private static boolean holdsForMissing(Compare compare) {
    return compare.getTarget() != CompareTarget.VALUE
        && holdsFor(compare, MISSING, missing -> ByteString.EMPTY);
  }

  /** As in etcd, an unknown target compares as equal, and an unknown operator holds. */
  private static boolean holdsFor(
      Compare compare, Version found, Function<Version, ByteString> values) {
    int sign =
        switch (compare.getTarget()) {
          case VERSION -> Long.compare(found.number(), compare.getVersion());
          case CREATE -> Long.compare(found.createRevision(), compare.getCreateRevision());
          case MOD -> Long.compare(found.modRevision, compare.getModRevision());
          case LEASE -> Long.compare(found.lease(), compare.getLease());
          case VALUE ->
              ByteString.unsignedLexicographicalComparator()
                  .compare(values.apply(found), compare.getValue());
          case UNRECOGNIZED -> 0;
        };
    return switch (compare.getResult()) {
      case EQUAL -> sign == 0;
      case NOT_EQUAL -> sign != 0;
      case GREATER -> sign > 0;
      case LESS -> sign < 0;
      case UNRECOGNIZED -> true;
    };
  }
}
