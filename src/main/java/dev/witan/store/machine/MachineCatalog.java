package dev.witan.store.machine;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Iterables;
import dev.witan.api.Machine;
import dev.witan.api.StateMachine;
import dev.witan.api.entity.EntityLimits;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.wire.log.MachineVersion;
import dev.witan.wire.store.MachineState;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The versions of the state machines and entity types that this member has been given. */
public final class MachineCatalog {
  public static final MachineCatalog EMPTY = new MachineCatalog(List.of());

  /** An entity type with what it declares, which is asked for once. */
  public record Declared(
      EntityType<?, ?> type,
      Set<String> recipients,
      Map<String, Topic<?>> topics,
      long quotaBytes) {}

  public final MachineGuard guard;
  public final MachineCounters counters = new MachineCounters();
  private final Map<MachineVersion, Machine> known = new HashMap<>();
  private final Map<MachineVersion, Declared> declared = new HashMap<>();

  /**
   * Takes the machines, and the versions that state machines migrate from.
   *
   * @throws IllegalArgumentException naming cause and remedy
   */
  public MachineCatalog(List<? extends Machine> machines) {
    this(machines, new MachineGuard(Runnable::run));
  }

  private MachineCatalog(Iterable<? extends Machine> machines, MachineGuard guard) {
    this.guard = guard;
    machines.forEach(this::add);
    MachineVersion lower = MachineVersion.getDefaultInstance();
    for (MachineVersion version : versions()) {
      if (lower.getName().equals(version.getName())) requireFollows(version, lower);
      lower = version;
    }
  }

  /** The same machines. Code that overflows its stack is given to the runner, which must wait. */
  public MachineCatalog withDeepStack(Consumer<Runnable> runner) {
    return new MachineCatalog(known.values(), new MachineGuard(runner));
  }

  /** With these too. It throws as the constructor does. */
  public MachineCatalog and(List<? extends Machine> more) {
    return new MachineCatalog(Iterables.concat(known.values(), more), guard);
  }

  /** In a fixed order, so that a restart publishes nothing new. */
  public List<MachineVersion> versions() {
    return known.keySet().stream()
        .sorted(
            Comparator.comparing(MachineVersion::getName).thenComparing(MachineVersion::getVersion))
        .toList();
  }

  /** Throws {@link MachineException} if it has no such version. */
  public Machine get(String name, int version) {
    Machine machine = known.get(key(name, version));
    if (machine == null) throw missing(name, version);
    return machine;
  }

  /** The version that is in effect. It throws likewise. */
  public StateMachine<?, ?, ?> stateMachine(MachineState state) {
    if (known.get(key(state.getName(), state.getVersion()))
        instanceof StateMachine<?, ?, ?> machine) return machine;
    throw missing(state.getName(), state.getVersion());
  }

  /** The version that is in effect. It throws likewise. */
  public Declared entityType(MachineState state) {
    Declared type = declared.get(key(state.getName(), state.getVersion()));
    if (type == null) throw missing(state.getName(), state.getVersion());
    return type;
  }

  /** Throws {@link MachineException} unless it has every version that is in effect. */
  public void requireAllOf(MachineStates inEffect) {
    for (MachineState state : inEffect.all()) {
      if (state.getRetired()) continue;
      var unused = state.hasEntities() ? entityType(state) : stateMachine(state);
    }
  }

  private static MachineException missing(String machine, int version) {
    return new MachineException(
        ("This member's data needs version %d of the machine %s, which it was not given. Pass that version to "
                + "Witan.start or in --machine-jars, even if it has since been replaced or retired. The data is intact.")
            .formatted(version, machine),
        null);
  }

  private void requireFollows(MachineVersion version, MachineVersion lower) {
    checkArgument(
        declared.containsKey(version) == declared.containsKey(lower),
        "%s names both a state machine and an entity type. Give each its own name.",
        version.getName());
    // Otherwise a member could fail to migrate where another, given the same versions, succeeds.
    checkArgument(
        !(known.get(version) instanceof StateMachine<?, ?, ?> machine)
            || machine.migration().isPresent(),
        "Version %s of the state machine %s has no migration, though version %s is given too. Give it one.",
        version.getVersion(),
        version.getName(),
        lower.getVersion());
  }

  private void add(Machine machine) {
    String kind = machine instanceof EntityType ? "entity type" : "state machine";
    checkArgument(
        machine instanceof EntityType != machine instanceof StateMachine,
        "%s must implement either StateMachine or EntityType.",
        machine.getClass().getName());
    String name =
        EntityLimits.requireName(machine instanceof EntityType ? "type" : kind, machine.name());
    checkArgument(
        machine.version() >= 1,
        "The %s %s has version %s. Count from 1.",
        kind,
        name,
        machine.version());
    Machine duplicate = known.put(key(name, machine.version()), machine);
    checkArgument(
        duplicate == null
            || (duplicate.getClass() == machine.getClass()
                && source(duplicate)
                    .map(Machine::version)
                    .equals(source(machine).map(Machine::version))),
        "Two %ss are version %s of %s. Give each its own name or version.",
        kind,
        machine.version(),
        name);
    if (machine instanceof EntityType<?, ?> type) declare(type);
    source(machine)
        .ifPresent(
            earlier -> {
              checkArgument(
                  earlier.name().equals(name) && earlier.version() < machine.version(),
                  "Version %s of the state machine %s must migrate from a lower version of the same name.",
                  machine.version(),
                  name);
              add(earlier);
            });
  }

  private void declare(EntityType<?, ?> type) {
    checkArgument(
        type.quotaBytes() > 0, "The entity type %s needs a quota above zero.", type.name());
    var topics = new TreeMap<String, Topic<?>>();
    type.topics().forEach(topic -> topics.put(topic.name(), topic));
    declared.put(
        key(type.name(), type.version()),
        new Declared(type, Set.copyOf(type.recipients()), topics, type.quotaBytes()));
  }

  private static Optional<Machine> source(Machine machine) {
    return machine instanceof StateMachine<?, ?, ?> migrating
        ? migrating.migration().map(step -> step.from())
        : Optional.empty();
  }

  private static MachineVersion key(String name, int version) {
    return MachineVersion.newBuilder().setName(name).setVersion(version).build();
  }
}
