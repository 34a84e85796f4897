package dev.witan.api;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.typesafe.config.ConfigValueFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The options of {@code auth-token = "jwt,..."}. */
public final class JwtSettings {
  private static final List<String> OPTIONS = List.of("sign-method", "priv-key", "pub-key", "ttl");
  private static final String EXAMPLE =
      "Write it as simple, or as jwt,sign-method=RS256,priv-key=FILE,pub-key=FILE,ttl=5m.";

  private final String signMethod;
  private final Optional<Path> privateKeyFile;
  private final Optional<Path> publicKeyFile;
  private final Duration ttl;

  private JwtSettings(Setting whole, Map<String, String> options) {
    Function<String, Setting> option =
        name ->
            new Setting(
                ConfigValueFactory.fromAnyRef(options.getOrDefault(name, ""), "--auth-token")
                    .atKey(name),
                name);
    signMethod = Ascii.toUpperCase(options.getOrDefault("sign-method", ""));
    if (!signMethod.matches("(RS|PS|ES|HS)(256|384|512)"))
      throw whole.invalid(
          "sign-method must be RS, PS, ES or HS, followed by 256, 384 or 512. " + EXAMPLE);
    privateKeyFile = option.apply("priv-key").path();
    publicKeyFile = option.apply("pub-key").path();
    if (privateKeyFile.isEmpty() && (publicKeyFile.isEmpty() || signMethod.startsWith("HS")))
      throw whole.invalid("priv-key is missing. " + EXAMPLE);
    ttl =
        options.containsKey("ttl")
            ? option.apply("ttl").positiveDuration(ChronoUnit.SECONDS)
            : Duration.ofMinutes(5);
  }

  static Optional<JwtSettings> read(Setting setting) {
    List<String> items = setting.items();
    String kind = items.isEmpty() ? "simple" : Ascii.toLowerCase(items.get(0));
    if (kind.equals("simple") && items.size() <= 1) return Optional.empty();
    if (!kind.equals("jwt")) throw setting.invalid("there is no such kind of token. " + EXAMPLE);
    var options = new HashMap<String, String>();
    for (String item : items.subList(1, items.size())) {
      List<String> pair = Splitter.on('=').limit(2).trimResults().splitToList(item);
      String name = Ascii.toLowerCase(pair.get(0));
      if (pair.size() < 2 || !OPTIONS.contains(name) || options.put(name, pair.get(1)) != null)
        throw setting.invalid(
            "the option %s is unknown, repeated or has no value. %s".formatted(name, EXAMPLE));
    }
    return Optional.of(new JwtSettings(setting, options));
  }

  /** Such as {@code RS256}. */
  public String signMethod() {
    return signMethod;
  }

  /** Empty if this member only verifies tokens. */
  public Optional<Path> privateKeyFile() {
    return privateKeyFile;
  }

  public Optional<Path> publicKeyFile() {
    return publicKeyFile;
  }

  public Duration ttl() {
    return ttl;
  }
}
