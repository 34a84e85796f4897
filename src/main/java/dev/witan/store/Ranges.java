package dev.witan.store;

import com.google.protobuf.ByteString;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RangeResponse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Answers a range request whose revision is known to be readable. */
final class Ranges {
  private Ranges() {}

  static RangeResponse read(State state, RangeRequest request) {
    long revision = request.getRevision() > 0 ? request.getRevision() : state.revision();
    RangeResponse.Builder response = RangeResponse.newBuilder().setHeader(state.header());
    if (request.getRangeEnd().isEmpty()) {
      Version only = state.get(request.getKey(), revision);
      if (only == null) return response.build();
      if (!request.getCountOnly() && passes(request, only)) response.addKvs(show(request, only));
      return response.setCount(1).build();
    }

    KeyRange range = KeyRange.of(request.getKey(), request.getRangeEnd());
    response.setCount(state.keys().count(range, revision));
    if (request.getCountOnly()) return response.build();

    long limit = request.getLimit() > 0 ? request.getLimit() : Long.MAX_VALUE;
    List<Version> found = select(state.keys(), range, revision, request, limit);
    for (int i = 0; i < found.size() && i < limit; i++)
      response.addKvs(show(request, found.get(i)));
    return response.setMore(found.size() > limit).build();
  }

  /** How many of the keys in its range a request may have to visit. */
  static long visitsAtMost(RangeRequest request, long keys) {
    if (request.getCountOnly()) return 0;
    boolean stopsAtLimit =
        request.getLimit() > 0 && order(request.getSortTarget()) == null && !hasFilter(request);
    return stopsAtLimit ? Math.min(keys, request.getLimit()) : keys;
  }

  /** The matching keys in the order asked for: more than the limit, if there are more. */
  private static List<Version> select(
      Node keys, KeyRange range, long revision, RangeRequest request, long limit) {
    Comparator<Version> order = order(request.getSortTarget());
    boolean descending = request.getSortOrder() == SortOrder.DESCEND;
    // Given a sort target but no order or filter, etcd sorts only the first limit + 1 keys.
    boolean stopsEarly =
        order == null || (request.getSortOrder() == SortOrder.NONE && !hasFilter(request));
    List<Version> found = new ArrayList<>();
    keys.scan(
        range,
        revision,
        descending && order == null,
        version -> {
          if (passes(request, version)) found.add(version);
          return !stopsEarly || found.size() <= limit;
        });
    if (order != null) found.sort(descending ? order.reversed() : order);
    return found;
  }

  /** Null for key order, which the tree gives without sorting. */
  private static @Nullable Comparator<Version> order(SortTarget target) {
    return switch (target) {
      case KEY, UNRECOGNIZED -> null;
      case VERSION -> Comparator.comparingLong(v -> v.version);
      case CREATE -> Comparator.comparingLong(v -> v.createRevision);
      case MOD -> Comparator.comparingLong(v -> v.modRevision);
      case VALUE ->
          Comparator.comparing(v -> v.value, ByteString.unsignedLexicographicalComparator());
    };
  }

  private static boolean hasFilter(RangeRequest request) {
    return request.getMinModRevision() != 0
        || request.getMaxModRevision() != 0
        || request.getMinCreateRevision() != 0
        || request.getMaxCreateRevision() != 0;
  }

  private static boolean passes(RangeRequest request, Version version) {
    return within(version.modRevision, request.getMinModRevision(), request.getMaxModRevision())
        && within(
            version.createRevision, request.getMinCreateRevision(), request.getMaxCreateRevision());
  }

  private static boolean within(long revision, long min, long max) {
    return revision >= min && (max == 0 || revision <= max);
  }

  private static KeyValue show(RangeRequest request, Version version) {
    return request.getKeysOnly() ? version.withoutValue().build() : version.toKeyValue();
  }
}
