package dev.witan.cli.server;

import com.google.common.base.Ascii;
import java.util.List;

/** What becomes of a flag or feature gate of etcd's that is no setting here. */
sealed interface EtcdFlagPolicy {
  /** Go's spellings, and YAML's. */
  List<String> TRUE = List.of("true", "t", "1", "yes", "on");

  List<String> FALSE = List.of("false", "f", "0", "no", "off");

  /** It is another name of a setting, or of another flag of etcd's. */
  record Alias(String key) implements EtcdFlagPolicy {}

  /** Neither security nor data differs without it. */
  record Ignored(String reason) implements EtcdFlagPolicy {}

  /** Something would silently differ, unless the value is empty or one of the harmless ones. */
  record Refused(List<String> harmless, String causeAndRemedy) implements EtcdFlagPolicy {
    boolean allows(String value) {
      return harmless.stream().anyMatch(each -> Ascii.equalsIgnoreCase(each, value));
    }
  }

  /** It is a list of gates, each with a policy of its own. */
  record Gates() implements EtcdFlagPolicy {}
}
