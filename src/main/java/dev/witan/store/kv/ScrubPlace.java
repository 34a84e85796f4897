package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Consumer;

/** How far a pass over all values has got. It holds no view, so the pass may take hours. */
public record ScrubPlace(ByteString key, long revision) {
  public static final ScrubPlace START = new ScrubPlace(ByteString.EMPTY, 0);

  Optional<ScrubPlace> advance(
      StoreView state, Consumer<Version> read, int maxValues, long maxBytes) {
    byte[] first = key.toByteArray();
    var due = new ArrayList<Version>();
    long[] bytes = {0};
    boolean ended =
        state
            .keys()
            .visit(
                KeyRange.of(key, KeyRange.OPEN_END),
                history -> {
                  int done =
                      Arrays.equals(history.firstKey(), first) ? history.countUpTo(revision) : 0;
                  for (int i = Math.max(done, history.obsoleteAt(state.compactRevision()));
                      i < history.length();
                      i++) {
                    due.add(history.get(i));
                    bytes[0] += history.get(i).size();
                    if (due.size() >= maxValues || bytes[0] >= maxBytes) return false;
                  }
                  return true;
                });
    due.stream().filter(version -> version.valueId() != 0).forEach(read);
    if (ended) return Optional.empty();
    Version last = due.get(due.size() - 1);
    return Optional.of(new ScrubPlace(ByteString.copyFrom(last.key), last.modRevision));
  }
}
