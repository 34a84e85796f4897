package dev.witan.coordination;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Maps;
import dev.witan.api.Condition;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.jspecify.annotations.Nullable;

/**
 * Tells the holds what becomes of their keys, over one watch, for as long as one granted lease
 * lasts. Renewals alone would show neither a key that was deleted by hand nor a write that landed
 * late.
 */
final class KeyWatcher {
  private final ActorSystem<?> system;
  private final GrantedLease granted;
  private final String keyPrefix;
  private final Map<String, Map<String, KeyHold>> holds;
  private final SharedKillSwitch stop = KillSwitches.shared("keys");

  private CompletableFuture<?> ended = completedFuture(true);
  private CompletionStage<?> started = completedFuture(true);
  private @Nullable CompletableFuture<?> caughtUp;

  KeyWatcher(
      ActorSystem<?> system,
      GrantedLease granted,
      String keyPrefix,
      Map<String, Map<String, KeyHold>> holds) {
    this.system = system;
    this.granted = granted;
    this.keyPrefix = keyPrefix;
    this.holds = holds;
    var unused = granted.renewal().lost().thenRun(stop::shutdown);
  }

  /** Watches, unless it does already. The stage completes once nothing can have been missed. */
  synchronized CompletionStage<?> keepWatching() {
    if (ended.isDone()) {
      var running =
          granted
              .client()
              .watch(Keys.prefix(keyPrefix), 0)
              .via(stop.flow())
              .toMat(Sink.foreach(this::changed), Keep.both())
              .run(system);
      started = running.first();
      ended = running.second().toCompletableFuture();
      caughtUp = null;
    }
    if (caughtUp == null || caughtUp.isCompletedExceptionally())
      caughtUp =
          started.thenCompose(from -> readAll()).thenAccept(this::compare).toCompletableFuture();
    return caughtUp;
  }

  /** The deletion never runs, but a user who may not write is refused now, not in a partition. */
  private CompletionStage<Kv.Page> readAll() {
    Keys all = Keys.prefix(keyPrefix);
    return granted.run(
        Transaction.when(Condition.present(keyPrefix), Condition.absent(keyPrefix))
            .then(new Op.Delete(all))
            .otherwise(Read.of(all)));
  }

  private void compare(Kv.Page all) {
    Map<String, KeyValue> byKey = Maps.uniqueIndex(all.entries(), KeyValue::keyText);
    holds.keySet().forEach(key -> tell(key, byKey.get(key), all.revision()));
  }

  private void changed(Watches.Change change) {
    tell(
        change.keyText(),
        change instanceof Watches.Written written ? written.entry() : null,
        change.revision());
  }

  private void tell(String key, @Nullable KeyValue entry, long revision) {
    holds.getOrDefault(key, Map.of()).values().forEach(hold -> hold.saw(entry, revision));
  }
}
