package dev.witan.testkit;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Kv;
import java.util.concurrent.CompletableFuture;

/** Commands that the kit's tests wait for. */
final class Asks {
  private Asks() {}

  static CompletableFuture<Kv.PutReply> startPut(Witan witan, String key, String value) {
    return witan.<Kv.PutReply>ask(to -> new Kv.Put(key, value, to)).toCompletableFuture();
  }

  static void put(Witan witan, String key) {
    assertThat(get(startPut(witan, key, ""))).isInstanceOf(Kv.Stored.class);
  }

  static Kv.GetReply read(Witan witan, String key) {
    return get(witan.<Kv.GetReply>ask(to -> new Kv.Get(key, to)));
  }

  static void assertHolds(Witan witan, String key) {
    assertThat(read(witan, key)).isInstanceOf(Kv.Found.class);
  }

  static long revision(TestMember member) {
    return (long) member.metric("witan_store_revision");
  }
}
