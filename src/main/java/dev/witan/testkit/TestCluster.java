package dev.witan.testkit;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Keys;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.Settings;
import dev.witan.api.StateMachine;
import dev.witan.raft.Configurations;
import dev.witan.wire.Result;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Real members in this JVM, each with its own journal and client port. It needs no test framework:
 * a wait or check that fails throws an {@link AssertionError} that gives each member's state. Any
 * number of clusters may run side by side.
 */
public final class TestCluster implements AutoCloseable {
  /** Describes a cluster, of three members unless told otherwise. It may start several. */
  public static final class Builder {
    private final Map<String, Object> settings = new HashMap<>();
    private int size = 3;
    private List<StateMachine<?, ?, ?>> machines = List.of();
    private boolean realNetwork;
    private Optional<ActorSystem<Void>> sharedSystem = Optional.empty();
    private Optional<CertificateKind> clientTls = Optional.empty();
    private Optional<CertificateKind> peerTls = Optional.empty();
    private Security.Auth auth = Security.Auth.OFF;
    private UnaryOperator<ClientSettings> limits = UnaryOperator.identity();
    private Duration patience = Duration.ofSeconds(40);
    private Path parent = Path.of(System.getProperty("java.io.tmpdir"));

    private Builder() {}

    Builder sharing(ActorSystem<Void> system) {
      sharedSystem = Optional.of(system);
      return this;
    }

    public Builder size(int members) {
      checkArgument(members > 0, "A cluster needs a member, so its size cannot be %s.", members);
      size = members;
      return this;
    }

    /**
     * Gives every member a setting, named and valued as for {@link Settings#with}, in any order.
     */
    public Builder setting(String name, Object value) {
      settings.put(name, value);
      return this;
    }

    /** Gives every member all of these. */
    public Builder settings(Map<String, ?> values) {
      settings.putAll(values);
      return this;
    }

    public Builder machines(StateMachine<?, ?, ?>... machines) {
      this.machines = List.of(machines);
      return this;
    }

    /** Members talk to each other over TCP, and not within the process. Clients always do. */
    public Builder realNetwork() {
      realNetwork = true;
      return this;
    }

    /** Client ports use TLS, and ask for a certificate from the cluster's {@link #authority}. */
    public Builder clientTls() {
      return clientTls(CertificateKind.NORMAL);
    }

    /** The same, with the kind of certificate that the members show. */
    public Builder clientTls(CertificateKind kind) {
      clientTls = Optional.of(kind);
      return this;
    }

    /** Members use TLS among themselves, and so a real network. */
    public Builder peerTls() {
      return peerTls(CertificateKind.NORMAL);
    }

    /** With {@code SERVER_ONLY}, members dial with a second, client-only certificate. */
    public Builder peerTls(CertificateKind kind) {
      peerTls = Optional.of(kind);
      return realNetwork();
    }

    /** Turns auth on, with the user {@code root}, as whom the cluster's clients log in. */
    public Builder simpleAuth() {
      auth = Security.Auth.SIMPLE;
      return this;
    }

    /** The same, with JWTs under a generated key. */
    public Builder jwtAuth() {
      auth = Security.Auth.JWT;
      return this;
    }

    /** The largest messages that the cluster's clients send and take. */
    public Builder messageLimits(int sendBytes, int receiveBytes) {
      limits = client -> client.withMessageLimits(sendBytes, receiveBytes);
      return this;
    }

    /** How long each wait may take before it fails; 40 seconds unless set. */
    public Builder patience(Duration limit) {
      patience = limit;
      return this;
    }

    /** Where the cluster makes its own directory, in place of {@code java.io.tmpdir}. */
    public Builder under(Path directory) {
      parent = directory;
      return this;
    }

    /**
     * Returns once every member follows one leader. A failure leaves nothing behind.
     *
     * @throws dev.witan.api.InvalidSettingException if a setting is unknown or unusable
     * @throws dev.witan.api.WitanException if a member cannot start
     */
    public TestCluster start() {
      var cluster = new TestCluster(this);
      try {
        cluster.found(size);
        return cluster;
      } catch (RuntimeException | AssertionError e) {
        cluster.release();
        throw e;
      }
    }
  }

  // Starts and hand-overs go at the heartbeat's pace, so the election timeout can allow for a busy
  // machine.
  private static final Map<String, Object> QUICK =
      Map.of("heartbeat-interval", "30ms", "election-timeout", "800ms", "bcrypt-cost", 4);

  private final List<TestMember> all = new CopyOnWriteArrayList<>();
  private final List<StateMachine<?, ?, ?>> machines;
  private final Security security;
  private final Network network;
  private final Watchman watchman;
  private final Site site;
  private final Supplier<Settings> common;
  private boolean closed;

  private TestCluster(Builder plan) {
    Path directory;
    try {
      directory = Files.createTempDirectory(plan.parent, "witan-test-");
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot make a directory under " + plan.parent, e);
    }
    machines = plan.machines;
    security = new Security(new Security.Plan(plan.clientTls, plan.peerTls, plan.auth), directory);
    // The settings named peer- are all of TLS, which only sockets have.
    boolean real =
        plan.realNetwork
            || plan.settings.keySet().stream().anyMatch(name -> name.startsWith("peer-"));
    network = new Network(all, real);
    watchman = new Watchman(all, network, plan.patience);
    var clients = new Clients(plan.limits.andThen(security::admit)::apply);
    site = new Site(directory, new Ports(), network, clients, watchman, plan.sharedSystem);
    Map<String, Object> given = Map.copyOf(plan.settings);
    common =
        Suppliers.memoize(
            () -> {
              var settings = new HashMap<>(QUICK);
              settings.putAll(security.memberSettings());
              settings.putAll(given);
              return Site.changed(Settings.defaults(), settings);
            });
  }

  public static TestCluster start(int size) {
    return builder().size(size).start();
  }

  public static Builder builder() {
    return new Builder();
  }

  /** Those that have not been removed, running or not, the oldest first. */
  public List<TestMember> members() {
    return all.stream().filter(member -> !member.isRemoved()).toList();
  }

  /** Counted from 0, in the order of their making. Removals change no member's number. */
  public TestMember member(int number) {
    return all.get(number);
  }

  /** Waits for a leader that reaches a quorum, and that all the members it reaches follow. */
  public TestMember leader() {
    return watchman.await("a leader", watchman::leader);
  }

  /** Waits for a leader, and returns the other members that run. */
  public List<TestMember> followers() {
    TestMember leader = leader();
    return members().stream().filter(other -> other.isRunning() && !other.equals(leader)).toList();
  }

  public TestMember awaitLeaderOtherThan(TestMember former) {
    return watchman.await(
        "a leader other than " + former,
        () -> watchman.leader().filter(leader -> !leader.equals(former)));
  }

  /** Waits until none of the given members knows a leader, or with none given, no member does. */
  public void awaitNoLeader(TestMember... among) {
    watchman.awaitTrue(
        "no leader",
        () ->
            watchman.awake().stream()
                .filter(member -> among.length == 0 || List.of(among).contains(member))
                .allMatch(member -> member.status().leader() == 0));
  }

  /** Waits until all that run and are not paused know the same members, and returns those. */
  public List<MemberInfo> awaitMatchingMembers() {
    return watchman.await("matching member lists", watchman::agreedMembers);
  }

  /** Waits for a condition of your own, and fails as the other waits do. */
  public void await(String what, BooleanSupplier condition) {
    watchman.awaitTrue(what, condition);
  }

  /** The client URLs of {@link #members}. */
  public List<String> endpoints() {
    return members().stream().map(TestMember::endpoint).toList();
  }

  /** A client of all the present members. It stops with the cluster. */
  public Witan client() {
    return site.clients().sharedFor(endpoints());
  }

  /** A new client with settings of your own. It stops with the cluster. */
  public Witan client(ClientSettings settings) {
    return site.clients().connect(settings);
  }

  /** The endpoints, with whatever TLS, credentials and limits the cluster was built with. */
  public ClientSettings clientSettings() {
    return site.clients().settingsFor(endpoints());
  }

  /** The actor system that the clients run in, which can run a test's streams too. */
  public ActorSystem<Void> system() {
    return site.clients().system();
  }

  public TestAuthority authority() {
    return security.authority();
  }

  /** Adds a user who may read and write these keys, and no others. */
  public void addUser(String name, String password, Keys keys) {
    apply(Security.confined(name, password, keys));
  }

  /** Adds a voter, starts it, and waits for its promotion. */
  public TestMember add() {
    TestMember member = join(MembershipChange.AddVoter::new);
    awaitVoter(member);
    return member;
  }

  /** Adds a learner, starts it, and waits until it follows the leader. */
  public TestMember addLearner() {
    return join(MembershipChange.AddLearner::new);
  }

  /** Waits for the learner to catch up, and makes it a voter. */
  public void promote(TestMember learner) {
    leader().change(new MembershipChange.Promote(learner.id()));
    awaitVoter(learner);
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
    delay(all, all, oneWay);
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
      all.forEach(TestMember::resume);
      site.clients().disconnect();
      Optional<String> difference = StoreCheck.run(all, watchman);
      if (difference.isPresent())
        throw watchman.failure(
            "The members' stores do not agree. %s Is each state machine deterministic?"
                .formatted(difference.get()));
    } finally {
      release();
    }
  }

  Network network() {
    return network;
  }

  private synchronized void release() {
    closed = true;
    // Or the last to stop would spend their time on elections.
    all.forEach(network::deafen);
    Threads.forEach(all, TestMember::close);
    site.clients().close();
    all.forEach(TestMember::endThreads);
    network.close();
    site.ports().close();
    Site.delete(site.directory());
  }

  private void found(int size) {
    for (int i = 0; i < size; i++) newMember();
    String founders = initialCluster();
    Threads.forEach(all, member -> member.found(founders, member.equals(member(0))));
    all.forEach(this::awaitReady);
    leader();
    apply(security.firstChanges());
  }

  synchronized TestMember newMember() {
    var member = new TestMember(site, "m" + all.size(), common.get(), machines);
    all.add(member);
    return member;
  }

  private synchronized TestMember join(Function<List<String>, MembershipChange> addition) {
    TestMember leader = leader();
    TestMember member = newMember();
    try {
      member.noteId(leader.change(addition.apply(List.of(member.peerUrl()))).memberId());
    } catch (AssertionError refused) {
      all.remove(member);
      throw refused;
    }
    member.restartWith(
        Map.of("initial-cluster", initialCluster(), "initial-cluster-state", "existing"));
    awaitReady(member);
    return member;
  }

  private void awaitReady(TestMember member) {
    CompletableFuture<Void> ready = member.server().ready().toCompletableFuture();
    await(member + " to find a leader", ready::isDone);
    if (!ready.isCompletedExceptionally()) return;
    member.stop();
    throw watchman.failure(member + " stopped before it found a leader.");
  }

  private void awaitVoter(TestMember member) {
    await(
        "the promotion of " + member,
        () -> Configurations.isVoter(member.status().configuration(), member.id()));
  }

  /** Returns once every member that the leader reaches has applied them. */
  private void apply(List<AccessChange> changes) {
    TestMember leader = leader();
    for (AccessChange change : changes) {
      Command command = Command.newBuilder().setAccess(change).build();
      var written = leader.server().member().write(command, watchman.patience());
      if (leader.await("a change of users", written) instanceof Result.Failed<?> failed)
        throw watchman.failure("A change of users failed: %s.".formatted(failed.error().message()));
    }
    long index = leader.progress().index();
    await(
        "the members to catch up",
        () -> watchman.reachedBy(leader).allMatch(member -> member.progress().index() >= index));
  }

  private String initialCluster() {
    return members().stream().map(member -> member + "=" + member.peerUrl()).collect(joining(","));
  }
}
