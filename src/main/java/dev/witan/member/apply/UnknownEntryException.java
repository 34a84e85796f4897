package dev.witan.member.apply;

/** A committed entry cannot be applied. Skipping it would leave this member unlike the others. */
public final class UnknownEntryException extends RuntimeException {
  private static final long serialVersionUID = 1;

  UnknownEntryException(long index) {
    super(
        "Entry %d of the log holds a command that this version of Witan does not know. The data is intact: run the newer version that wrote it."
            .formatted(index));
  }
}
