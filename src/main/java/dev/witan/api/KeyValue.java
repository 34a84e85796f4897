package dev.witan.api;

import org.apache.pekko.util.ByteString;

/**
 * A key as of one revision.
 *
 * @param version counts the puts since the key was created
 * @param lease 0 if it has none
 */
public record KeyValue(
    ByteString key,
    ByteString value,
    long createRevision,
    long modRevision,
    long version,
    long lease) {
  /** The key, as UTF-8. */
  public String keyText() {
    return key.utf8String();
  }

  /** The value, as UTF-8. */
  public String text() {
    return value.utf8String();
  }
}
