package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Etcdctl;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import dev.witan.support.Users;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("interop")
class EtcdctlAuthIT {
  private static final String ROOT = "--user=root:" + Users.passwordOf("root");
  private static final String APP = "--user=app:" + Users.passwordOf("app");

  @RegisterExtension @AutoClose
  static final ProcessCluster cluster = ProcessCluster.start(1, "--bcrypt-cost=4");

  private final Etcdctl etcdctl = new Etcdctl(cluster.endpoints());

  @Test
  void usersAndRolesAreMadeEnforcedChangedAndDropped() {
    etcdctl.enableAuth("app", "/app/");

    assertThat(etcdctl.run(APP, "put", "/app/a", "1")).isEqualTo("OK\n");
    assertThat(refusal(APP, "get", "/", "--prefix")).contains("permission denied");
    assertThat(refusal(APP, "user", "list")).contains("permission denied");
    assertThat(refusal("get", "/app/a")).contains("user name is empty");
    assertThat(etcdctl.run(ROOT, "user", "list").lines()).containsExactly("app", "root");
    assertThat(etcdctl.run(ROOT, "role", "list").lines()).containsExactly("app", "root");
    assertThat(etcdctl.run(APP, "user", "get", "app", "--detail"))
        .contains("[/app/, /app0) (prefix /app/)");

    etcdctl.run(ROOT, "role", "grant-permission", "app", "read", "", "--prefix");
    assertThat(etcdctl.run(APP, "get", "", "--prefix")).isEqualTo("/app/a\n1\n");
    etcdctl.run(ROOT, "role", "revoke-permission", "app", "/app/", "--prefix");
    assertThat(refusal(APP, "put", "/app/a", "2")).contains("permission denied");
    etcdctl.run(ROOT, "user", "revoke-role", "app", "app");
    assertThat(refusal(APP, "watch", "/app/a")).contains("permission denied");

    etcdctl.runWithInput("another\n", ROOT, "user", "passwd", "app", "--interactive=false");
    assertThat(refusal(APP, "get", "/app/a")).contains("authentication failed");
    assertThat(etcdctl.run("--user=app:another", "user", "get", "app")).contains("User: app");
    etcdctl.run(ROOT, "role", "delete", "app");
    etcdctl.run(ROOT, "user", "delete", "app");
    etcdctl.run(ROOT, "auth", "disable");
    assertThat(etcdctl.run("user", "list")).isEqualTo("root\n");
    assertThat(etcdctl.run(APP, "get", "/app/a")).isEqualTo("/app/a\n1\n");
  }

  private String refusal(String... arguments) {
    Program.Outcome outcome = etcdctl.attempt("", arguments);
    assertThat(outcome.status()).isNotZero();
    return outcome.err();
  }
}
