package dev.witan.api;

import org.apache.pekko.util.ByteString;

/**
 * A lock that is held or an election that is won, for as long as its lease lives.
 *
 * @param fencingToken higher than that of every earlier holder. A process can be paused past its
 *     lease's end, so let whatever it writes to refuse a token lower than one it has seen
 */
public record Claim(String name, ByteString key, long lease, long fencingToken) {
  /** Fences a transaction: it holds only while this claim does. */
  public Condition stillHeld() {
    return new Condition.OnField(
        Keys.of(key), Condition.Field.CREATE_REVISION, Condition.Relation.EQUAL, fencingToken);
  }
}
