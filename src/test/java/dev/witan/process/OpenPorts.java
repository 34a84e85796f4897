package dev.witan.process;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Reads from Linux's /proc the TCP ports on which a process listens, and its UDP ports. */
final class OpenPorts {
  private static final String LISTENING = "0A";

  private OpenPorts() {}

  static List<Integer> of(long pid) throws IOException {
    Path process = Path.of("/proc", Long.toString(pid));
    Set<String> descriptors = descriptors(process);
    var ports = new ArrayList<Integer>();
    for (String protocol : List.of("tcp", "tcp6", "udp", "udp6")) {
      Path table = process.resolve("net").resolve(protocol);
      if (!Files.exists(table)) continue;
      for (String row : Files.readAllLines(table)) {
        List<String> cells = Splitter.on(' ').omitEmptyStrings().splitToList(row);
        boolean open = protocol.startsWith("udp") || cells.get(3).equals(LISTENING);
        if (open && descriptors.contains("socket:[" + cells.get(9) + "]")) {
          ports.add(Integer.parseInt(cells.get(1).replaceFirst(".*:", ""), 16));
        }
      }
    }
    return ports;
  }

  private static Set<String> descriptors(Path process) throws IOException {
    var targets = new HashSet<String>();
    try (var links = Files.newDirectoryStream(process.resolve("fd"))) {
      for (Path link : links) {
        try {
          targets.add(Files.readSymbolicLink(link).toString());
        } catch (NoSuchFileException closedMeanwhile) {
          // A listening socket stays open, so this was not one.
        }
      }
    }
    return targets;
  }
}
