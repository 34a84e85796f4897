package dev.witan.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Joiner;
import com.google.common.collect.Lists;
import dev.witan.api.Machine;
import dev.witan.bank.TestBank;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;

/**
 * Gives each member the bank in a jar. Each fault that restarts members brings one more of them to
 * the second version, so that the change is a rolling one, and happens amid the faults.
 */
final class BankRollout {
  private final Recorder recorder;
  private final List<Path> jars = new ArrayList<>();
  private final Set<Node> started = new HashSet<>();
  private final Map<Node, List<Path>> upgraded = new HashMap<>();
  private boolean mayUpgradeOne;
  private boolean inEffect;

  /** With one version, nothing is upgraded. */
  BankRollout(Path folder, List<Class<? extends TestBank>> versions, Recorder recorder) {
    this.recorder = recorder;
    for (Class<?> version : versions)
      jars.add(pack(version, folder.resolve(version.getSimpleName() + ".jar")));
  }

  boolean upgrades() {
    return jars.size() > 1;
  }

  /** The next member that restarts without the second version gets it. */
  synchronized void allowOne() {
    mayUpgradeOne = upgrades();
  }

  /** From now on, a member that joins is not given the first version. */
  synchronized void tookEffect() {
    if (!inEffect) recorder.note("version 2 of the bank is in effect");
    inEffect = true;
  }

  synchronized boolean hasUpgraded(Node node) {
    return upgraded.containsKey(node);
  }

  /** For this start of the member. */
  synchronized List<String> flagsOf(Node node) {
    boolean joins = started.add(node) && started.size() > Nodes.SIZE;
    if (upgrades() && !hasUpgraded(node) && (joins || mayUpgradeOne)) {
      mayUpgradeOne = false;
      upgraded.put(node, joins && inEffect ? jars.subList(1, 2) : jars);
      recorder.note(node + " gets " + Lists.transform(upgraded.get(node), Path::getFileName));
    }
    return List.of(
        "--machine-jars=" + Joiner.on(',').join(upgraded.getOrDefault(node, jars.subList(0, 1))));
  }

  /** With all classes of the bank's package, and this one named as the machine. */
  private static Path pack(Class<?> machine, Path jar) {
    String folder = machine.getPackageName().replace('.', '/');
    try {
      Files.createDirectories(jar.getParent());
      Path classes = Path.of(machine.getProtectionDomain().getCodeSource().getLocation().toURI());
      try (var out = new JarOutputStream(Files.newOutputStream(jar));
          Stream<Path> files = Files.list(classes.resolve(folder))) {
        for (Path file : files.toList()) {
          out.putNextEntry(new JarEntry(folder + "/" + file.getFileName()));
          Files.copy(file, out);
        }
        out.putNextEntry(new JarEntry("META-INF/services/" + Machine.class.getName()));
        out.write(machine.getName().getBytes(UTF_8));
      }
      return jar;
    } catch (IOException | URISyntaxException e) {
      throw new AssertionError("Cannot make " + jar, e);
    }
  }
}
