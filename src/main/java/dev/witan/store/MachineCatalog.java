package dev.witan.store;

import static com.google.common.base.Preconditions.checkArgument;

import dev.witan.api.StateMachine;
import dev.witan.wire.log.MachineVersion;
import dev.witan.wire.store.MachineState;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The versions of the state machines that this member has been given. */
public final class MachineCatalog {
  public static final MachineCatalog EMPTY = new MachineCatalog(List.of());

  /** Going on without the version would leave this member different from the others. */
  public static final class MissingException extends RuntimeException {
    private static final long serialVersionUID = 1;

    MissingException(String name, int version) {
      super(
          ("This member's data needs version %d of the state machine %s, which it was not given. "
                  + "Pass that version to Witan.start, by itself or as a later one's migration. The data is intact.")
              .formatted(version, name));
    }
  }

  private final Map<MachineVersion, StateMachine<?, ?, ?>> known = new HashMap<>();

  /**
   * Takes the machines with the versions that they migrate from.
   *
   * @throws IllegalArgumentException naming cause and remedy
   */
  public MachineCatalog(List<? extends StateMachine<?, ?, ?>> machines) {
    machines.forEach(this::add);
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
    if (machine == null) throw new MissingException(name, version);
    return machine;
  }

  /** Throws {@link MissingException} unless it has every version that is in effect. */
  public void requireAllOf(StoreView view) {
    for (MachineState state : view.machines().all()) {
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
    StateMachine<?, ?, ?> twin = known.put(key(name, machine.version()), machine);
    checkArgument(
        twin == null || twin.getClass() == machine.getClass(),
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

  private static MachineVersion key(String name, int version) {
    return MachineVersion.newBuilder().setName(name).setVersion(version).build();
  }
}
