package dev.witan.api;

import com.google.common.base.Ascii;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.slf4j.event.Level;

/**
 * What a member logs, and where to. An embedded member uses only the durations.
 *
 * @param outputs each is stderr, stdout, systemd/journal or the path of a file
 * @param rotation empty if the files grow without bound
 */
public record LogSettings(
    Level level,
    Format format,
    List<String> outputs,
    Optional<Rotation> rotation,
    Duration slowApply,
    Duration slowCall) {
  public static final String STDERR = "stderr";
  public static final String STDOUT = "stdout";
  public static final String JOURNAL = "systemd/journal";

  /** Witan's own lines, or one of the two encodings of etcd's logger. */
  public enum Format {
    TEXT,
    JSON,
    CONSOLE
  }

  /** For the days and the backups, 0 means no limit. */
  public record Rotation(int maxMegabytes, int maxDays, int maxBackups, boolean compress) {}

  static LogSettings of(Config config) {
    Function<String, Setting> setting = name -> new Setting(config, name);
    return new LogSettings(
        readLevel(setting.apply("log-level")),
        readFormat(setting.apply("logger"), setting.apply("log-format")),
        readOutputs(setting.apply("log-outputs")),
        setting.apply("enable-log-rotation").isOn()
            ? Optional.of(readRotation(setting.apply("log-rotation-config-json")))
            : Optional.empty(),
        setting.apply("warning-apply-duration").duration(ChronoUnit.MILLIS),
        setting.apply("warning-unary-request-duration").duration(ChronoUnit.MILLIS));
  }

  private static Level readLevel(Setting setting) {
    return switch (setting.oneOf("debug", "info", "warn", "error", "dpanic", "panic", "fatal")) {
      case "debug" -> Level.DEBUG;
      case "info" -> Level.INFO;
      case "warn" -> Level.WARN;
      default -> Level.ERROR;
    };
  }

  private static Format readFormat(Setting logger, Setting format) {
    boolean zap = !logger.isUnset() && logger.oneOf("zap", "capnslog").equals("zap");
    if (format.isUnset()) return zap ? Format.JSON : Format.TEXT;
    return Format.valueOf(Ascii.toUpperCase(format.oneOf("text", "json", "console")));
  }

  private static List<String> readOutputs(Setting setting) {
    if (setting.isUnset()) return List.of(STDERR);
    return setting.items().stream()
        .map(
            item ->
                switch (Ascii.toLowerCase(item)) {
                  case "default", STDERR, "/dev/stderr" -> STDERR;
                  case STDOUT, "/dev/stdout" -> STDOUT;
                  case JOURNAL -> JOURNAL;
                  default -> setting.path(item.replaceFirst("^file://", "")).toString();
                })
        .distinct()
        .toList();
  }

  private static Rotation readRotation(Setting setting) {
    try {
      Config json = ConfigFactory.parseString(Ascii.toLowerCase(setting.text()));
      Config all =
          json.withFallback(
              ConfigFactory.parseString("maxsize=0,maxage=0,maxbackups=0,compress=false"));
      return new Rotation(
          all.getInt("maxsize") > 0 ? all.getInt("maxsize") : 100,
          Math.max(0, all.getInt("maxage")),
          Math.max(0, all.getInt("maxbackups")),
          all.getBoolean("compress"));
    } catch (ConfigException e) {
      throw setting.invalid(
          "it is not JSON of that kind. Write it as {\"maxsize\": 100, \"maxage\": 0, \"maxbackups\": 0, \"compress\": false}.");
    }
  }
}
