package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RangeResponse;
import java.util.List;

/** Answers a range request whose revision is known to be readable. */
final class Ranges {
  private Ranges() {}

  /** For more than one key, the state must never change. */
  static AnswerPart read(StoreView state, RangeRequest request) {
    long revision = request.getRevision() > 0 ? request.getRevision() : state.revision();
    if (!request.getRangeEnd().isEmpty())
      return new AnswerPart.Deferred(pin -> readMany(state, request, revision, pin));
    Version only = state.get(request.getKey(), revision);

    return AnswerPart.parent(
        RangeResponse.newBuilder().setHeader(state.header()).setCount(only == null ? 0 : 1).build(),
        RangeResponse.KVS_FIELD_NUMBER,
        only != null && !request.getCountOnly() && passes(request, only)
            ? List.of(show(request, only))
            : List.of());
  }

  /** The revision from which the request reads values, if it is made at the given one. */
  static long readsValuesFrom(RangeRequest request, long revision) {
    if (request.getCountOnly() || (request.getKeysOnly() && !sortsByValue(request)))
      return Pin.NO_VALUES;
    return request.getRevision() > 0 ? request.getRevision() : revision;
  }

  static boolean sortsByValue(RangeRequest request) {
    return request.getSortTarget() == SortTarget.VALUE
        && !request.getCountOnly()
        && !request.getRangeEnd().isEmpty();
  }

  /** How many of the keys in its range a request may have to visit. */
  static long visitsAtMost(RangeRequest request, long keys) {
    if (request.getCountOnly()) return 0;
    boolean stopsAtLimit = request.getLimit() > 0 && isInKeyOrder(request) && !hasFilter(request);
    return stopsAtLimit ? Math.min(keys, request.getLimit()) : keys;
  }

  /** The keys among which the answer is chosen, by key. The limit may leave some of them out. */
  static Iterable<Version> candidates(StoreView state, RangeRequest request, long revision) {
    boolean byKey = isInKeyOrder(request);
    Iterable<Version> matching =
        Iterables.filter(
            state.keysIn(
                KeyRange.of(request.getKey(), request.getRangeEnd()),
                revision,
                byKey && request.getSortOrder() == SortOrder.DESCEND),
            version -> passes(request, version));
    // Given a sort target but no order or filter, etcd sorts only the first limit + 1 keys.
    boolean stopsEarly = byKey || (request.getSortOrder() == SortOrder.NONE && !hasFilter(request));
    return stopsEarly ? Iterables.limit(matching, limit(request) + 1) : matching;
  }

  static int limit(RangeRequest request) {
    int none = Integer.MAX_VALUE - 1;
    return request.getLimit() > 0 ? (int) Math.min(request.getLimit(), none) : none;
  }

  static boolean hasFilter(RangeRequest request) {
    return request.getMinModRevision() != 0
        || request.getMaxModRevision() != 0
        || request.getMinCreateRevision() != 0
        || request.getMaxCreateRevision() != 0;
  }

  private static AnswerPart readMany(
      StoreView state, RangeRequest request, long revision, Pin pin) {
    long count = state.keys().count(KeyRange.of(request.getKey(), request.getRangeEnd()), revision);
    RangeResponse.Builder head =
        RangeResponse.newBuilder().setHeader(state.header()).setCount(count);
    if (request.getCountOnly() || count == 0) return new AnswerPart.Whole(head.build());
    pin.charged.addAndGet(2L * request.getSerializedSize());
    int limit = limit(request);
    Iterable<Version> found = candidates(state, request, revision);
    head.setMore(count > limit && (!hasFilter(request) || Iterables.size(found) > limit));
    Iterable<Version> shown =
        isInKeyOrder(request)
            ? Iterables.limit(found, limit)
            : Sorts.first(found, (int) Math.min(count, limit), request, pin);
    return new AnswerPart.Parent(
        head.build(),
        RangeResponse.KVS_FIELD_NUMBER,
        Iterables.transform(shown, version -> show(request, version)));
  }

  private static boolean isInKeyOrder(RangeRequest request) {
    return request.getSortTarget() == SortTarget.KEY
        || request.getSortTarget() == SortTarget.UNRECOGNIZED;
  }

  private static boolean passes(RangeRequest request, Version version) {
    return within(version.modRevision, request.getMinModRevision(), request.getMaxModRevision())
        && within(
            version.createRevision(),
            request.getMinCreateRevision(),
            request.getMaxCreateRevision());
  }

  private static boolean within(long revision, long min, long max) {
    return revision >= min && (max == 0 || revision <= max);
  }

  private static AnswerPart show(RangeRequest request, Version version) {
    return request.getKeysOnly()
        ? new AnswerPart.Whole(version.withoutValue().build())
        : new AnswerPart.Stored(version);
  }
}
