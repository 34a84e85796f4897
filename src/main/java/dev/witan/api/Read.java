package dev.witan.api;

/**
 * What a range reads. Start from {@link #of}.
 *
 * @param limit 0 for no limit
 * @param revision 0 for the latest
 * @param linearizable if false, the member asked answers by itself, and may be behind
 */
public record Read(
    Keys keys, long limit, long revision, boolean descending, boolean values, boolean linearizable)
    implements Op {
  /** All of the keys with their values, in rising order, with every acknowledged write. */
  public static Read of(Keys keys) {
    return new Read(keys, 0, 0, false, true, true);
  }

  public Read withLimit(long most) {
    return new Read(keys, most, revision, descending, values, linearizable);
  }

  public Read atRevision(long past) {
    return new Read(keys, limit, past, descending, values, linearizable);
  }

  public Read inReverse() {
    return new Read(keys, limit, revision, true, values, linearizable);
  }

  public Read withoutValues() {
    return new Read(keys, limit, revision, descending, false, linearizable);
  }

  /** Needs no quorum. */
  public Read allowingStale() {
    return new Read(keys, limit, revision, descending, values, false);
  }
}
