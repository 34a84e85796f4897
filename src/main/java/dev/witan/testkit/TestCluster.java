package dev.witan.testkit;

import static com.google.common.base.Preconditions.checkArgument;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Keys;
import dev.witan.api.Machine;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.Settings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Real members in this JVM, each with its own journal and client port. It needs no test framework:
 * a wait or check that fails throws an {@link AssertionError} that gives each member's state. Any
 * number of clusters may run side by side.
 */
public final class TestCluster implements AutoCloseable {
  /** Describes a cluster, of three members unless told otherwise. It may start several. */
  public static final class Builder {
    private final ClusterPlan plan = new ClusterPlan();

    private Builder() {}

    public Builder size(int members) {
      checkArgument(members > 0, "A cluster needs a member, so its size cannot be %s.", members);
      plan.size = members;
      return this;
    }

    /**
     * Gives every member a setting, named and valued as for {@link Settings#with}, in any order.
     */
    public Builder setting(String name, Object value) {
      plan.settings.put(name, value);
      return this;
    }

    /** Gives every member all of these. */
    public Builder settings(Map<String, ?> values) {
      plan.settings.putAll(values);
      return this;
    }

    public Builder machines(Machine... machines) {
      plan.machines = List.of(machines);
      return this;
    }

    /** Members talk to each other over TCP, and not within the process. Clients always do. */
    public Builder realNetwork() {
      plan.realNetwork = true;
      return this;
    }

    /**
     * Members find each other by discovery, on a real network, and so found and join by themselves.
     * One that is started again after its removal, or without its data, rejoins under a new id.
     */
    public Builder discovery() {
      plan.discovery = true;
      return realNetwork();
    }

    /** Client ports use TLS, and ask for a certificate from the cluster's {@link #authority}. */
    public Builder clientTls() {
      return clientTls(CertificateKind.NORMAL);
    }

    /** The same, with the kind of certificate that the members show. */
    public Builder clientTls(CertificateKind kind) {
      plan.clientTls = Optional.of(kind);
      return this;
    }

    /** Members use TLS among themselves, and so a real network. */
    public Builder peerTls() {
      return peerTls(CertificateKind.NORMAL);
    }

    /** With {@code SERVER_ONLY}, members dial with a second, client-only certificate. */
    public Builder peerTls(CertificateKind kind) {
      plan.peerTls = Optional.of(kind);
      return realNetwork();
    }

    /** Turns auth on, with the user {@code root}, as whom the cluster's clients log in. */
    public Builder simpleAuth() {
      plan.auth = Security.Auth.SIMPLE;
      return this;
    }

    /** The same, with JWTs under a generated key. */
    public Builder jwtAuth() {
      plan.auth = Security.Auth.JWT;
      return this;
    }

    /** The largest messages that the cluster's clients send and take. */
    public Builder messageLimits(int sendBytes, int receiveBytes) {
      plan.limits = client -> client.withMessageLimits(sendBytes, receiveBytes);
      return this;
    }

    /** How long each wait may take before it fails; 40 seconds unless set. */
    public Builder patience(Duration limit) {
      plan.patience = limit;
      return this;
    }

    /** Where the cluster makes its own directory, in place of {@code java.io.tmpdir}. */
    public Builder under(Path directory) {
      plan.parent = directory;
      return this;
    }

    /**
     * Returns once every member follows one leader. A failure leaves nothing behind.
     *
     * @throws dev.witan.api.InvalidSettingException if a setting is unknown or unusable
     * @throws dev.witan.api.WitanException if a member cannot start
     */
    public TestCluster start() {
      var cluster = empty();
      try {
        cluster.factory.found();
        cluster.resources.security().turnOn(cluster.observer);
        return cluster;
      } catch (RuntimeException | AssertionError e) {
        cluster.resources.close();
        throw e;
      }
    }

    TestCluster empty() {
      return new TestCluster(plan);
    }
  }

  private final ClusterResources resources;
  private final TestNetwork network;
  private final ClusterObserver observer;
  private final MemberFactory factory;
  private boolean closed;

  private TestCluster(ClusterPlan plan) {
    resources = ClusterResources.of(plan);
    network = resources.network();
    observer = resources.observer();
    factory = new MemberFactory(plan, resources);
  }

  public static TestCluster start(int size) {
    return builder().size(size).start();
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Those that have not been removed, running or not, the oldest first. */
  public List<TestMember> members() {
    return factory.present();
  }

  /** Counted from 0, in the order of their making. Removals change no member's number. */
  public TestMember member(int number) {
    return resources.all().get(number);
  }

  /** Waits for a leader that reaches a quorum, and that all the members it reaches follow. */
  public TestMember leader() {
    return observer.awaitLeader();
  }

  /** Waits for a leader, and returns the other members that run. */
  public List<TestMember> followers() {
    TestMember leader = leader();
    return members().stream().filter(other -> other.isRunning() && !other.equals(leader)).toList();
  }

  public TestMember awaitLeaderOtherThan(TestMember former) {
    return observer.await(
        "a leader other than " + former,
        () -> observer.leader().filter(leader -> !leader.equals(former)));
  }

  /** Waits until none of the given members knows a leader, or with none given, no member does. */
  public void awaitNoLeader(TestMember... among) {
    observer.awaitTrue(
        "no leader",
        () ->
            observer.active().stream()
                .filter(member -> among.length == 0 || List.of(among).contains(member))
                .allMatch(member -> member.status().leader() == 0));
  }

  /** Waits until all that run and are not paused know the same members, and returns those. */
  public List<MemberInfo> awaitMatchingMembers() {
    return observer.await("matching member lists", observer::agreedMembers);
  }

  /** Waits for a condition of your own, and fails as the other waits do. */
  public void await(String what, BooleanSupplier condition) {
    observer.awaitTrue(what, condition);
  }

  /** The client URLs of {@link #members}. */
  public List<String> endpoints() {
    return members().stream().map(TestMember::endpoint).toList();
  }

  /** A client of all the present members. It stops with the cluster. */
  public Witan client() {
    return resources.clients().sharedFor(endpoints());
  }

  /** A new client with settings of your own. It stops with the cluster. */
  public Witan client(ClientSettings settings) {
    return resources.clients().connect(settings);
  }

  /** The endpoints, with whatever TLS, credentials and limits the cluster was built with. */
  public ClientSettings clientSettings() {
    return resources.clients().settingsFor(endpoints());
  }

  /** The actor system that the clients run in, which can run a test's streams too. */
  public ActorSystem<Void> system() {
    return resources.clients().system();
  }

  public TestAuthority authority() {
    return resources.security().authority();
  }

  /** Adds a user who may read and write these keys, and no others. */
  public void addUser(String name, String password, Keys keys) {
    Security.apply(Security.confined(name, password, keys), observer);
  }

  /** Adds a voter, starts it, and waits for its promotion, if {@code max-voters} leaves a place. */
  public TestMember add() {
    return factory.addVoter();
  }

  /** Adds a learner, starts it, and waits until it follows the leader. */
  public TestMember addLearner() {
    return factory.join(MembershipChange.AddLearner::new);
  }

  /** Waits for the learner to catch up, and makes it a voter. */
  public void promote(TestMember learner) {
    leader().change(new MembershipChange.Promote(learner.id()));
    observer.awaitVoter(learner);
  }

  /** Removes the member from the cluster, and stops it. */
  public void remove(TestMember member) {
    leader().change(new MembershipChange.Remove(member.id()));
    member.noteRemoval();
    member.stop();
  }

  /** Loses all that is sent between the two sides, until {@link #heal}. Clients reach both. */
  public void partition(List<TestMember> side, List<TestMember> otherSide) {
    partitionOneWay(side, otherSide);
    partitionOneWay(otherSide, side);
  }

  /** Loses what the first members send to the second, and not what comes back. */
  public void partitionOneWay(List<TestMember> from, List<TestMember> to) {
    checkArgument(Collections.disjoint(from, to), "A member is in both %s and %s.", from, to);
    from.forEach(sender -> to.forEach(receiver -> network.cut(sender, receiver)));
  }

  /** Partitions the member from all others, those that are added later too. */
  public void isolate(TestMember member) {
    network.isolate(member);
  }

  /** Makes every message between the present members take this long. */
  public void delay(Duration oneWay) {
    delay(resources.all(), resources.all(), oneWay);
  }

  /** Makes what the first members send to the second take this long. It keeps its order. */
  public void delay(List<TestMember> from, List<TestMember> to, Duration delay) {
    checkArgument(!delay.isNegative(), "A delay cannot be negative, as %s is.", delay);
    from.forEach(sender -> to.forEach(receiver -> network.delay(sender, receiver, delay::toNanos)));
  }

  /** Ends every partition and delay. */
  public void heal() {
    network.heal();
  }

  /**
   * Heals and resumes, lets the members catch up, and compares their stores. Whatever it finds, it
   * then stops everything and deletes the cluster's files.
   *
   * @throws AssertionError if stores differ, as a state machine that is not deterministic makes
   *     them
   */
  @Override
  public synchronized void close() {
    if (closed) return;
    try {
      heal();
      resources.all().forEach(TestMember::resume);
      resources.clients().disconnect();
      Optional<String> difference = StoreCheck.run(resources.all(), observer);
      if (difference.isPresent())
        throw observer.failure(
            "The members' stores do not agree. %s Is each state machine deterministic?"
                .formatted(difference.get()));
    } finally {
      closed = true;
      resources.close();
    }
  }

  TestNetwork network() {
    return network;
  }

  TestMember newMember() {
    return factory.newMember();
  }
}
