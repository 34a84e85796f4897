package dev.witan.cli.server;

import com.google.common.base.Splitter;
import dev.witan.cli.server.EtcdFlagPolicy.Gates;
import dev.witan.cli.server.EtcdFlagPolicy.Ignored;
import dev.witan.cli.server.EtcdFlagPolicy.Refused;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Judges what was given for those of etcd's flags that are no setting here. */
final class UnsupportedEtcdFlags {
  private final Map<String, List<String>> originsByReason = new LinkedHashMap<>();

  private UnsupportedEtcdFlags() {}

  /**
   * A line for the log for each reason to ignore some of them.
   *
   * @throws UsageException if one cannot be ignored
   */
  static List<String> judge(Collection<GivenSetting> values) {
    var unsupported = new UnsupportedEtcdFlags();
    for (GivenSetting given : values) {
      if (given.value().isEmpty()) continue;
      EtcdFlag.named(given.key()).ifPresent(flag -> unsupported.judge(given, flag.policy()));
    }
    return unsupported.originsByReason.entrySet().stream()
        .map(each -> "Ignoring %s: %s".formatted(String.join(", ", each.getValue()), each.getKey()))
        .toList();
  }

  private void judge(GivenSetting given, EtcdFlagPolicy policy) {
    if (policy instanceof Ignored ignored) {
      ignore(given, ignored.reason());
    } else if (policy instanceof Refused refused) {
      if (!EtcdFlagPolicy.isOff(given.value())) throw given.refused(refused.causeAndRemedy());
      ignore(given, "that value is how Witan always works.");
    } else if (policy instanceof EtcdFlagPolicy.Switch) {
      // One that is on has become its setting.
      ignore(given, "it is off.");
    } else if (policy instanceof Gates) {
      for (String gate : Splitter.on(',').trimResults().omitEmptyStrings().split(given.value()))
        judgeGate(given, gate);
    } else {
      throw new AssertionError("Unhandled treatment: " + policy);
    }
  }

  private void judgeGate(GivenSetting list, String gate) {
    List<String> parts = Splitter.on('=').limit(2).trimResults().splitToList(gate);
    EtcdFlagPolicy policy = EtcdFlag.GATES.get(parts.get(0));
    if (policy == null) {
      throw list.refused(
          "%s is no gate of etcd 3.7, so what it asks for is not known. Leave it out, or use one of: %s."
              .formatted(parts.get(0), String.join(", ", EtcdFlag.GATES.keySet())));
    }
    if (parts.size() < 2)
      throw list.refused("%s has no value. Write %1$s=true or %1$s=false.".formatted(gate));
    String name = parts.get(0);
    judge(new GivenSetting(name, parts.get(1), name + " in " + list.origin()), policy);
  }

  private void ignore(GivenSetting given, String reason) {
    originsByReason.computeIfAbsent(reason, first -> new ArrayList<>()).add(given.origin());
  }
}
