package dev.witan.bootstrap;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;

/** Puts failures into the words of a log line. */
public final class Causes {
  private Causes() {}

  /** The root cause, as one short clause. */
  public static String of(Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    String message = root.getMessage() == null ? root.toString() : root.getMessage();
    return Ascii.truncate(message.replaceAll("\\p{Cntrl}+", " ").strip(), 300, "...")
        .replaceFirst("\\.$", "");
  }
}
