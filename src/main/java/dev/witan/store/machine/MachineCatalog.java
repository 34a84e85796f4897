package dev.witan.store.machine;

import static com.google.common.base.Preconditions.checkArgument;

import dev.witan.api.StateMachine;
import dev.witan.wire.log.MachineVersion;
import dev.witan.wire.store.MachineState;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** The versions of the state machines that this member has been given. */
public final class MachineCatalog {
  public static final MachineCatalog EMPTY = new MachineCatalog(List.of());

  final MachineGuard guard;
  private final Map<MachineVersion, StateMachine<?, ?, ?>> known = new HashMap<>();

  /**
   * Takes the machines with the versions that they migrate from.
   *
   * @throws IllegalArgumentException naming cause and remedy
   */
  public MachineCatalog(List<? extends StateMachine<?, ?, ?>> machines) {
    guard = new MachineGuard(Runnable::run);
    machines.forEach(this::add);
    // Otherwise a member could fail to migrate where another, given the same versions, succeeds.
    MachineVersion lower = MachineVersion.getDefaultInstance();
    for (MachineVersion version : versions()) {
      checkArgument(
          !lower.getName().equals(version.getName())
              || get(version.getName(), version.getVersion()).migration().isPresent(),
          "Version %s of the state machine %s has no migration, though version %s is given too. Give it one.",
          version.getVersion(),
          version.getName(),
          lower.getVersion());
      lower = version;
    }
  }

  private MachineCatalog(MachineCatalog other, MachineGuard guard) {
    this.guard = guard;
    known.putAll(other.known);
  }

  /** The same machines. Code that overflows its stack is given to the runner, which must wait. */
  public MachineCatalog withDeepStack(Consumer<Runnable> runner) {
    return new MachineCatalog(this, new MachineGuard(runner));
  }

  /** In a fixed order, so that a restart publishes nothing new. */
  public List<MachineVersion> versions() {
    return known.keySet().stream()
        .sorted(
            Comparator.comparing(MachineVersion::getName).thenComparing(MachineVersion::getVersion))
        .toList();
  }

  StateMachine<?, ?, ?> get(String name, int version) {
    StateMachine<?, ?, ?> machine = known.get(key(name, version));
    if (machine == null)
      throw new MachineException(
          ("This member's data needs version %d of the state machine %s, which it was not given. "
                  + "Pass that version to Witan.start, by itself or as a later one's migration. The data is intact.")
              .formatted(version, name),
          null);
    return machine;
  }

  /** Throws {@link MachineException} unless it has every version that is in effect. */
  public void requireAllOf(MachineStates inEffect) {
    for (MachineState state : inEffect.all()) {
      var unused = get(state.getName(), state.getVersion());
    }
  }

  private void add(StateMachine<?, ?, ?> machine) {
    String name = machine.name();
    checkArgument(
        name.matches("[\\w.-]{1,128}"),
        "\"%s\" cannot name a state machine. Use up to 128 letters, digits, dots, hyphens and underscores.",
        name);
    checkArgument(
        machine.version() >= 1,
        "The state machine %s has version %s. Count from 1.",
        name,
        machine.version());
    StateMachine<?, ?, ?> duplicate = known.put(key(name, machine.version()), machine);
    checkArgument(
        duplicate == null
            || (duplicate.getClass() == machine.getClass()
                && source(duplicate).equals(source(machine))),
        "Two state machines are version %s of %s. Give each its own name or version.",
        machine.version(),
        name);
    machine
        .migration()
        .map(StateMachine.Migration::from)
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

  private static Optional<Integer> source(StateMachine<?, ?, ?> machine) {
    return machine.migration().map(step -> step.from().version());
  }

  private static MachineVersion key(String name, int version) {
    return MachineVersion.newBuilder().setName(name).setVersion(version).build();
  }
}
