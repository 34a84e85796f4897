package dev.witan.cli.server;

import dev.witan.cli.server.EtcdFlagPolicy.Alias;
import dev.witan.cli.shell.UsageException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A value that a user gave for a setting or for one of etcd's flags.
 *
 * @param key the flag's name without its dashes
 * @param origin how the user spelled it: a flag, a variable, or a key with its file and line
 */
record GivenSetting(String key, String value, String origin) {
  /**
   * One source's values, under the names that they have here.
   *
   * @throws UsageException if two disagree, since neither is plainly the later
   */
  static Map<String, GivenSetting> byKey(List<GivenSetting> source) {
    var values = new LinkedHashMap<String, GivenSetting>();
    for (GivenSetting spelled : source) {
      GivenSetting given = spelled.withoutAlias();
      GivenSetting earlier = values.putIfAbsent(given.key, given);
      if (earlier != null && !earlier.value.equals(given.value)) {
        throw new UsageException(
            "%s and %s give one setting two values. Keep one."
                .formatted(earlier.origin, given.origin));
      }
    }
    // As in etcd, a switch wins over the setting that it stands for.
    for (GivenSetting given : source) {
      if (given.policy() instanceof EtcdFlagPolicy.Switch on
          && !EtcdFlagPolicy.isOff(given.value)) {
        values.remove(given.key);
        values.put(on.key(), new GivenSetting(on.key(), on.value(), given.origin));
      }
    }
    return values;
  }

  UsageException refused(String causeAndRemedy) {
    return new UsageException("Cannot use %s: %s".formatted(origin, causeAndRemedy));
  }

  private @Nullable EtcdFlagPolicy policy() {
    return EtcdFlag.named(key).map(EtcdFlag::policy).orElse(null);
  }

  private GivenSetting withoutAlias() {
    return policy() instanceof Alias alias ? new GivenSetting(alias.key(), value, origin) : this;
  }
}
