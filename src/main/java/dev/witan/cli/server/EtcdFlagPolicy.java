package dev.witan.cli.server;

import com.google.common.base.Ascii;

/** What becomes of a flag or feature gate of etcd's that is no setting here. */
sealed interface EtcdFlagPolicy {
  /** Whether a value asks for nothing: in Go's spellings and YAML's, it is empty, false or zero. */
  static boolean isOff(String value) {
    return Ascii.toLowerCase(value).matches("|false|f|n|no|off|0+(\\.0+)?[a-z]*");
  }

  /** It is another name of a setting, or of another flag of etcd's. */
  record Alias(String key) implements EtcdFlagPolicy {}

  /** If it is on, it stands for a setting with this value. */
  record Switch(String key, String value) implements EtcdFlagPolicy {}

  /** Neither security nor data differs without it. */
  record Ignored(String reason) implements EtcdFlagPolicy {}

  /** Data would silently differ, unless it is off. */
  record Refused(String causeAndRemedy) implements EtcdFlagPolicy {}

  /** It is a list of gates, each with a policy of its own. */
  record Gates() implements EtcdFlagPolicy {}
}
