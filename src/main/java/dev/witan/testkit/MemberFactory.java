package dev.witan.testkit;

import static java.util.Map.entry;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import dev.witan.api.Machine;
import dev.witan.api.MembershipChange;
import dev.witan.api.Settings;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Makes the members, and brings each into the cluster. */
final class MemberFactory {
  // Starts and hand-overs go at the heartbeat's pace, so the election timeout can allow for a busy
  // machine.
  private static final Map<String, Object> QUICK =
      Map.of("heartbeat-interval", "30ms", "election-timeout", "800ms", "bcrypt-cost", 4);

  private final ClusterResources resources;
  private final ClusterObserver observer;
  private final List<TestMember> all;
  private final List<Machine> machines;
  private final Supplier<Map<String, Object>> common;
  private final int founders;
  private final boolean discovery;

  /** Under discovery, one for each founder and each later member. */
  private final List<Integer> contactPorts = new ArrayList<>();

  MemberFactory(ClusterPlan plan, ClusterResources resources) {
    this.resources = resources;
    observer = resources.observer();
    all = resources.all();
    machines = plan.machines;
    founders = plan.size;
    discovery = plan.discovery;
    Map<String, Object> given = Map.copyOf(plan.settings);
    common =
        Suppliers.memoize(
            () -> {
              var settings = new HashMap<>(QUICK);
              settings.putAll(resources.security().memberSettings());
              settings.putAll(given);
              return settings;
            });
  }

  List<TestMember> present() {
    return all.stream().filter(member -> !member.isRemoved()).toList();
  }

  void found() {
    for (int i = 0; i < founders; i++) newMember();
    String listed = initialCluster();
    if (discovery) KitThreads.forEach(all, TestMember::restart);
    else KitThreads.forEach(all, member -> member.found(listed, member.equals(all.get(0))));
    all.forEach(observer::awaitReady);
  }

  synchronized TestMember newMember() {
    var settings = new HashMap<String, Object>(discovery ? discoveryFor(all.size()) : Map.of());
    settings.putAll(common.get());
    var member =
        new TestMember(
            resources, name(all.size()), Overrides.apply(Settings.defaults(), settings), machines);
    all.add(member);
    return member;
  }

  TestMember addVoter() {
    TestMember member = discovery ? letJoin() : join(MembershipChange.AddVoter::new);
    observer.awaitTrue("the promotion of " + member, () -> isPromotedIfPossible(member));
    return member;
  }

  private static boolean isPromotedIfPossible(TestMember member) {
    Configuration known = member.status().configuration();
    return Configurations.isVoter(known, member.id())
        || (Configurations.find(known, member.id()).isPresent()
            && Configurations.voters(known).size() >= member.settings().maxVoters());
  }

  synchronized TestMember join(Function<List<String>, MembershipChange> addition) {
    TestMember leader = observer.awaitLeader();
    TestMember member = newMember();
    try {
      member.noteId(leader.change(addition.apply(List.of(member.peerUrl()))).memberId());
    } catch (AssertionError refused) {
      all.remove(member);
      throw refused;
    }
    if (discovery) member.restart();
    else
      member.restartWith(
          Map.of("initial-cluster", initialCluster(), "initial-cluster-state", "existing"));
    observer.awaitReady(member);
    return member;
  }

  private TestMember letJoin() {
    TestMember member = newMember();
    member.restart();
    observer.awaitReady(member);
    return member;
  }

  /** Founders wait for all that they list, so they cannot list those that come later. */
  private Map<String, Object> discoveryFor(int number) {
    while (contactPorts.size() < Math.max(founders, number + 1))
      contactPorts.add(resources.ports().reserve());
    return Map.ofEntries(
        entry("discovery", "config"),
        entry("discovery-address", Ports.HOST),
        entry("discovery-port", contactPorts.get(number)),
        entry("discovery-cluster-port", 0),
        entry(
            "discovery-endpoints",
            contactPorts.stream().map(port -> Ports.HOST + ":" + port).toList()),
        entry("founders", IntStream.range(0, founders).mapToObj(MemberFactory::name).toList()));
  }

  private static String name(int number) {
    return "m" + number;
  }

  private String initialCluster() {
    return present().stream().map(member -> member + "=" + member.peerUrl()).collect(joining(","));
  }
}
