package dev.witan.store.etcd;

import java.nio.ByteBuffer;

/**
 * The layout of a bbolt file: two meta pages, and B+trees of pages in little-endian order. The root
 * tree holds a tree for each bucket.
 */
public final class BoltFormat {
  public static final int MAGIC = 0xED0CDAED;
  public static final int VERSION = 2;

  /** A page starts with its id, its kind, a count of elements, and how many more pages it fills. */
  public static final int HEADER_BYTES = 16;

  public static final int ELEMENT_BYTES = 16;
  public static final int BRANCH = 1;
  public static final int LEAF = 2;
  static final int META = 4;
  static final int FREE_LIST = 16;
  public static final int CHECKED_META_BYTES = 56;

  /** A bucket's value starts with its root page, or with 0 if the page follows inline. */
  public static final int BUCKET_HEADER_BYTES = 16;

  private BoltFormat() {}

  /** FNV-1a, of a meta page's content. */
  public static long checksum(ByteBuffer meta) {
    long checksum = 0xcbf29ce484222325L;
    for (int i = 0; i < CHECKED_META_BYTES; i++)
      checksum = (checksum ^ Byte.toUnsignedLong(meta.get(i))) * 0x100000001b3L;
    return checksum;
  }
}
