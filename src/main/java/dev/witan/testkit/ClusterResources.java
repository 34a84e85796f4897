package dev.witan.testkit;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.api.TlsSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * What the members of one cluster share.
 *
 * @param all every member that was ever made; the list is a live one
 */
record ClusterResources(
    List<TestMember> all,
    Path directory,
    Security security,
    Ports ports,
    TestNetwork network,
    Clients clients,
    ClusterObserver observer) {
  static ClusterResources of(ClusterPlan plan) {
    Path directory;
    try {
      directory = Files.createTempDirectory(plan.parent, "witan-test-");
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot make a directory under " + plan.parent, e);
    }
    var all = new CopyOnWriteArrayList<TestMember>();
    var security = new Security(plan, directory);
    var network = new TestNetwork(all, plan.needsSockets());
    var clients = new Clients(plan.limits.andThen(security::withAccess)::apply);
    var observer = new ClusterObserver(all, network, plan.patience);
    return new ClusterResources(all, directory, security, new Ports(), network, clients, observer);
  }

  static void delete(Path directory) {
    try {
      if (Files.exists(directory))
        MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String newUrl(TlsSettings tls) {
    return "%s://%s:%s"
        .formatted(tls.hasCertificate() ? "https" : "http", Ports.HOST, ports.reserve());
  }

  /** Stops everything, and deletes the files. */
  void close() {
    // Or the last to stop would spend their time on elections.
    all.forEach(network::stopReceiving);
    KitThreads.forEach(all, TestMember::close);
    clients.close();
    network.close();
    ports.close();
    delete(directory);
  }
}
