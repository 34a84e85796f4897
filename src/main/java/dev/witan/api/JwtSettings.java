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

/**
 * The options of {@code auth-token = "jwt,..."}.
 *
 * @param signMethod such as {@code RS256}
 * @param privateKeyFile empty if this member only verifies tokens
 */
public record JwtSettings(
    String signMethod, Optional<Path> privateKeyFile, Optional<Path> publicKeyFile, Duration ttl) {
  private static final List<String> OPTIONS = List.of("sign-method", "priv-key", "pub-key", "ttl");
  private static final String EXAMPLE =
      "Write it as simple, or as jwt,sign-method=RS256,priv-key=FILE,pub-key=FILE,ttl=5m.";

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
    return Optional.of(of(setting, options));
  }

  private static JwtSettings of(Setting whole, Map<String, String> options) {
    Function<String, Setting> option =
        name ->
            new Setting(
                ConfigValueFactory.fromAnyRef(options.getOrDefault(name, ""), "--auth-token")
                    .atKey(name),
                name);
    String signMethod = Ascii.toUpperCase(options.getOrDefault("sign-method", ""));
    if (!signMethod.matches("(RS|PS|ES|HS)(256|384|512)"))
      throw whole.invalid(
          "sign-method must be RS, PS, ES or HS, followed by 256, 384 or 512. " + EXAMPLE);
    Optional<Path> privateKeyFile = option.apply("priv-key").path();
    Optional<Path> publicKeyFile = option.apply("pub-key").path();
    if (privateKeyFile.isEmpty() && (publicKeyFile.isEmpty() || signMethod.startsWith("HS")))
      throw whole.invalid("priv-key is missing. " + EXAMPLE);
    Duration ttl =
        options.containsKey("ttl")
            ? option.apply("ttl").positiveDuration(ChronoUnit.SECONDS)
            : Duration.ofMinutes(5);
    return new JwtSettings(signMethod, privateKeyFile, publicKeyFile, ttl);
  }
}
