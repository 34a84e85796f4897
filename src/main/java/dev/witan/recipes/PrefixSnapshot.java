package dev.witan.recipes;

import dev.witan.api.KeyValue;
import dev.witan.api.Kv;
import dev.witan.api.Watches;
import java.util.Arrays;
import java.util.Collection;
import java.util.Optional;
import org.apache.pekko.util.ByteString;
import scala.collection.immutable.TreeMap;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.OptionConverters;
import scala.math.Ordering;

/** The keys under a prefix, exactly as they were at one revision. It never changes. */
public final class PrefixSnapshot {
  private static final Ordering<ByteString> BY_KEY =
      (left, right) -> Arrays.compareUnsigned(left.toArrayUnsafe(), right.toArrayUnsafe());

  /** Snapshots share all but what changed, so each costs only its changes. */
  private final TreeMap<ByteString, KeyValue> entries;

  private final long revision;
  private final boolean stale;

  private PrefixSnapshot(TreeMap<ByteString, KeyValue> entries, long revision, boolean stale) {
    this.entries = entries;
    this.revision = revision;
    this.stale = stale;
  }

  static PrefixSnapshot of(Kv.Page all) {
    var entries = new TreeMap<ByteString, KeyValue>(BY_KEY);
    for (KeyValue entry : all.entries()) entries = entries.updated(entry.key(), entry);
    return new PrefixSnapshot(entries, all.revision(), false);
  }

  /** By its whole key, prefix included. */
  public Optional<KeyValue> get(String key) {
    return get(ByteString.fromString(key));
  }

  public Optional<KeyValue> get(ByteString key) {
    return OptionConverters.toJava(entries.get(key));
  }

  /** In the order of their keys. */
  public Collection<KeyValue> entries() {
    return CollectionConverters.asJava(entries).values();
  }

  public long revision() {
    return revision;
  }

  /** Whether, when it was given out, no quorum had confirmed it for five seconds. */
  public boolean isStale() {
    return stale;
  }

  PrefixSnapshot after(Watches.Revision next) {
    TreeMap<ByteString, KeyValue> changed = entries;
    for (Watches.Change change : next.changes())
      changed =
          change instanceof Watches.Written written
              ? changed.updated(change.key(), written.entry())
              : changed.removed(change.key());
    return new PrefixSnapshot(changed, next.revision(), stale);
  }

  PrefixSnapshot withStale(boolean now) {
    return now == stale ? this : new PrefixSnapshot(entries, revision, now);
  }

  @Override
  public String toString() {
    return "%d keys at revision %d%s".formatted(entries.size(), revision, stale ? ", stale" : "");
  }
}
