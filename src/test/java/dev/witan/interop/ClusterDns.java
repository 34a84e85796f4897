package dev.witan.interop;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;

/**
 * The records of Services, as a hosts file that is the pods' only source of names. There is no
 * proxy, so every Service resolves to its pods' own addresses.
 */
final class ClusterDns {
  private final Path file;
  private final String machine;
  private String published = "";

  ClusterDns(Path file) throws IOException {
    this.file = file;
    machine = InetAddress.getLocalHost().getHostName();
  }

  Path file() {
    return file;
  }

  void publish(List<Tree> services, Collection<Pod> pods) {
    var hosts = new StringBuilder("127.0.0.1 localhost " + machine + "\n");
    for (Tree service : services)
      for (Pod pod : pods) if (lists(service, pod)) hosts.append(records(service, pod));
    if (!published.contentEquals(hosts)) Volumes.replace(file, hosts.toString());
    published = hosts.toString();
  }

  private static boolean lists(Tree service, Pod pod) {
    var labels = pod.container().pod().texts("metadata.labels").entrySet();
    return labels.containsAll(service.texts("spec.selector").entrySet())
        && (service.is("spec.publishNotReadyAddresses") || (pod.isReady() && !pod.isTerminating()));
  }

  /** With each name that a pod's search path completes. */
  private static String records(Tree service, Pod pod) {
    Tree spec = pod.container().pod().at("spec");
    String namespace = "." + service.text("metadata.namespace");
    var line = new StringBuilder(pod.container().address());
    for (String rest :
        List.of("", namespace, namespace + ".svc", namespace + ".svc.cluster.local")) {
      line.append(" " + service.name() + rest);
      if (spec.text("subdomain").equals(service.name()))
        line.append(" " + spec.text("hostname") + "." + service.name() + rest);
    }
    return line + "\n";
  }
}
