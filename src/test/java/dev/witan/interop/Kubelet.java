package dev.witan.interop;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands in for every node's kubelet: runs each pod as a process on a new loopback address. */
final class Kubelet implements AutoCloseable {
  private final KubeApi api;
  private final Image image;
  private final Path directory;
  private final Events events;
  private final ClusterDns dns;
  private final List<Tree> services;
  private final Map<String, Pod> byUid = new ConcurrentHashMap<>();
  private final Map<String, Object> reported = new HashMap<>();
  private final List<Pod> everyPod = new CopyOnWriteArrayList<>();
  private final Set<String> held = ConcurrentHashMap.newKeySet();

  /** A port that this JVM alone holds gives it a subnet that no other test has. */
  private final int subnet = Ports.free();

  Kubelet(KubeApi api, Image image, Path directory, Events events) throws IOException {
    this.api = api;
    this.image = image;
    this.directory = directory;
    this.events = events;
    dns = new ClusterDns(directory.resolve("hosts"));
    services = api.list("services");
    dns.publish(services, List.of());
  }

  /** New pods of these names stay pending, as if they had no node yet. */
  void hold(List<String> names) {
    held.addAll(names);
  }

  void release(List<String> names) {
    names.forEach(held::remove);
  }

  List<Pod> pods() {
    return byUid.values().stream().sorted(Comparator.comparing(Pod::name)).toList();
  }

  /** Those that have gone too, oldest first. */
  List<Pod> history() {
    return List.copyOf(everyPod);
  }

  /** Gives every pod a new token. */
  void refreshVolumes() {
    pods().forEach(pod -> new Volumes(api, pod.container().pod(), directory).project());
  }

  /** Runs a Job's pod to its end. The API server has the Job, and never hears of the pod. */
  Program.Outcome runJob(String name) {
    Tree job =
        api.find("/apis/batch/v1/namespaces/%s/jobs/%s".formatted(api.namespace(), name))
            .orElseThrow();
    Container container =
        container(
            Tree.of(
                Map.of(
                    "metadata",
                    job.at("metadata").json(),
                    "spec",
                    job.at("spec.template.spec").json())));
    return Program.run(Image.server().command(container, container.environment(api), dns.file()));
  }

  void sync() {
    for (Tree object : api.list("pods")) {
      Pod pod = byUid.get(object.uid());
      if (object.isDeleted() && (pod == null || pod.hasEnded())) {
        remove(object);
      } else if (pod != null) {
        if (object.isDeleted())
          pod.terminate(Duration.ofSeconds(object.number("metadata.deletionGracePeriodSeconds")));
        report(object, pod.status());
      } else if (!held.contains(object.name())) {
        admit(object);
      }
    }
    dns.publish(services, pods());
  }

  private void admit(Tree object) {
    Container container = container(object);
    var pod = new Pod(api, container, (c, env) -> image.command(c, env, dns.file()), events);
    everyPod.add(pod);
    byUid.put(object.uid(), pod);
  }

  private Container container(Tree pod) {
    String address = "127.%d.%d.%d".formatted(subnet / 256, subnet % 256, everyPod.size() + 1);
    return new Container(pod, address, new Volumes(api, pod, directory).project());
  }

  private void report(Tree object, Map<String, Object> status) {
    if (status.equals(reported.get(object.uid()))) return;
    api.call("PATCH", "pods/" + object.name() + "/status", Map.of("status", status)).orFail();
    reported.put(object.uid(), status);
  }

  private void remove(Tree object) {
    api.delete("pods", object, 0).orFail();
    Pod pod = byUid.remove(object.uid());
    if (pod != null) pod.close();
    events.note(object.name() + " is gone");
  }

  @Override
  public void close() {
    everyPod.forEach(Pod::close);
  }
}
