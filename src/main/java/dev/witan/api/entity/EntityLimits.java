package dev.witan.api.entity;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.regex.Pattern;

/** What one command may do. It is counted alike on every member, and past it the command fails. */
public final class EntityLimits {
  /** For an id, a timer's name, a table's key and a request id. */
  public static final int KEY_BYTES = 1024;

  /** For one value, row, command, reply or event. */
  public static final int ITEM_BYTES = 1 << 20;

  /** Values and rows that are read, written or deleted. */
  public static final int ROWS_PER_COMMAND = 10_000;

  /** All that is read, written, sent and published. */
  public static final int BYTES_PER_COMMAND = 8 << 20;

  /** Timers and monitors that are set or cancelled, messages and events. */
  public static final int EFFECTS_PER_COMMAND = 1000;

  public static final int COMMANDS_PER_REQUEST = 1000;

  public static final int SUBSCRIBERS_PER_TOPIC = 1000;

  /** A request id is remembered for at least this long, by the log's time. */
  public static final Duration REQUEST_MEMORY = Duration.ofMinutes(10);

  private static final Pattern NAME = Pattern.compile("[\\w.-]{1,128}");

  private EntityLimits() {}

  /** Returns the name of a type, value, table, topic or subscriber, if it is a valid one. */
  @CanIgnoreReturnValue
  public static String requireName(String kind, String name) {
    checkArgument(
        NAME.matcher(name).matches(),
        "\"%s\" cannot name a %s. Use up to 128 letters, digits, dots, hyphens and underscores.",
        Ascii.truncate(name, 200, "..."),
        kind);
    return name;
  }
}
