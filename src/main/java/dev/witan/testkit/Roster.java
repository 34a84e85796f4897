package dev.witan.testkit;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import dev.witan.api.MembershipChange;
import dev.witan.api.Settings;
import dev.witan.api.StateMachine;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** Makes the members, and brings each into the cluster. */
final class Roster {
  // Starts and hand-overs go at the heartbeat's pace, so the election timeout can allow for a busy
  // machine.
  private static final Map<String, Object> QUICK =
      Map.of("heartbeat-interval", "30ms", "election-timeout", "800ms", "bcrypt-cost", 4);

  private final Site site;
  private final List<TestMember> all;
  private final List<StateMachine<?, ?, ?>> machines;
  private final Supplier<Settings> common;

  Roster(Plan plan, Site site) {
    this.site = site;
    all = site.all();
    machines = plan.machines;
    Map<String, Object> given = Map.copyOf(plan.settings);
    common =
        Suppliers.memoize(
            () -> {
              var settings = new HashMap<>(QUICK);
              settings.putAll(site.security().memberSettings());
              settings.putAll(given);
              return Site.changed(Settings.defaults(), settings);
            });
  }

  List<TestMember> present() {
    return all.stream().filter(member -> !member.isRemoved()).toList();
  }

  void found(int size) {
    for (int i = 0; i < size; i++) newMember();
    String founders = initialCluster();
    Threads.forEach(all, member -> member.found(founders, member.equals(all.get(0))));
    all.forEach(site.watchman()::awaitReady);
  }

  synchronized TestMember newMember() {
    var member = new TestMember(site, "m" + all.size(), common.get(), machines);
    all.add(member);
    return member;
  }

  synchronized TestMember join(Function<List<String>, MembershipChange> addition) {
    TestMember leader = site.watchman().awaitLeader();
    TestMember member = newMember();
    try {
      member.noteId(leader.change(addition.apply(List.of(member.peerUrl()))).memberId());
    } catch (AssertionError refused) {
      all.remove(member);
      throw refused;
    }
    member.restartWith(
        Map.of("initial-cluster", initialCluster(), "initial-cluster-state", "existing"));
    site.watchman().awaitReady(member);
    return member;
  }

  private String initialCluster() {
    return present().stream().map(member -> member + "=" + member.peerUrl()).collect(joining(","));
  }
}
