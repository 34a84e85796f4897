package dev.witan.cli;

import dev.witan.cli.Treatment.Alias;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A value that a user gave for a setting or for one of etcd's flags.
 *
 * @param key the flag's name without its dashes
 * @param origin how the user spelled it: a flag, a variable, or a key with its file and line
 */
record Choice(String key, String value, String origin) {
  /**
   * One source's values, under the names that they have here.
   *
   * @throws UsageException if two disagree, since neither is plainly the later
   */
  static Map<String, Choice> byKey(List<Choice> source) {
    var values = new LinkedHashMap<String, Choice>();
    for (Choice spelled : source) {
      Choice given = spelled.withoutAlias();
      Choice earlier = values.putIfAbsent(given.key, given);
      if (earlier != null && !earlier.value.equals(given.value)) {
        throw new UsageException(
            "%s and %s give one setting two values. Keep one."
                .formatted(earlier.origin, given.origin));
      }
    }
    return values;
  }

  UsageException refused(String causeAndRemedy) {
    return new UsageException("Cannot use %s: %s".formatted(origin, causeAndRemedy));
  }

  private Choice withoutAlias() {
    return EtcdFlag.named(key).map(EtcdFlag::treatment).orElse(null) instanceof Alias alias
        ? new Choice(alias.key(), value, origin)
        : this;
  }
}
