package dev.witan.member.replica;

import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.support.LogLines;
import dev.witan.support.Waits;
import dev.witan.testkit.TestMember;
import dev.witan.wire.store.Command;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class SlowFollowerTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void entriesThatHaveLeftTheHeapAreSentFromTheJournal() {
    try (var cluster = quick(3).setting("snapshot-catchup-entries", 1).start()) {
      TestMember slow = cluster.followers().get(0);
      Member leader = core(cluster.leader());
      Keys.putMany(core(slow), "early/", 3);
      slow.stop();
      // More than a window, and more than a segment.
      var large =
          Keys.request("large").toBuilder().setValue(ByteString.copyFrom(new byte[1 << 20]));
      for (int i = 0; i < 20; i++)
        Waits.ok(leader.write(Command.newBuilder().setPut(large).build(), Waits.PATIENCE));
      Keys.putMany(leader, "late/", 100);

      slow.restart();

      assertThat(Keys.image(Keys.current(core(slow))).equals(Keys.image(leader.localView())))
          .isTrue();
      assertThat(log.all()).noneMatch(line -> line.contains("snapshot"));
    }
  }
}
