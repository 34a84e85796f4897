package dev.witan.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.api.entity.EntityRef;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;

/** The {@link Notebook}s of a cluster. */
public record Notebooks(TestCluster cluster) {
  /** Every command must succeed. Returns the last reply. */
  @CanIgnoreReturnValue
  public String submit(String id, String... commands) {
    EntityRef<String, String> entity = cluster.client().entity(new Notebook(), id);
    String reply = "";
    for (String command : commands) reply = Waits.get(entity.submit(command)).orThrow();
    return reply;
  }

  public void subscribe(String name) {
    acknowledge(name, 0);
  }

  public void acknowledge(String name, long offset) {
    Json.Reply reply =
        new Json(cluster.leader().endpoint())
            .post(
                "/witan/v1/topics/acknowledge",
                "{'topic':'news','subscriber':'%s','offset':%d}".formatted(name, offset));
    assertThat(reply.status()).as(reply.text()).isEqualTo(200);
  }

  public void awaitKeptFailures(int count) {
    TestMember leader = cluster.leader();
    cluster.await(
        count + " kept failures", () -> leader.metric("witan_machine_kept_failures") == count);
  }
}
