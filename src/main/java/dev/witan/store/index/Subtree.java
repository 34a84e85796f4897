package dev.witan.store.index;

import java.util.function.Predicate;

/** A node of the key tree, or one key at its bottom. Revisions must not be compacted. */
sealed interface Subtree permits TreeNode, KeyHistory {
  byte[] firstKey();

  /** How many of its keys exist at the latest revision. */
  long liveKeys();

  /** No key in it was created or deleted after this revision. */
  long populatedAt();

  /** The parent node has already established that the range reaches into this subtree. */
  long count(KeyRange range, long revision);

  /** Visits the keys that exist at a revision, and returns false as soon as the visitor does. */
  boolean scan(KeyRange range, long revision, boolean descending, Predicate<Version> visitor);
}
