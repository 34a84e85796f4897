package dev.witan.member;

import static dev.witan.support.Waits.PATIENCE;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.support.Waits.ok;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.KeyRange;
import dev.witan.store.StoreErrors;
import dev.witan.store.StoreView;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.store.Command;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

class QuotaTest {
  private static final int QUOTA = 200_000;
  private static final int VALUE = 10_000;
  private static final Result<Message> NO_SPACE = Result.failed(StoreErrors.NO_SPACE);

  private static Result<Message> put(Member member, String key) {
    var put = Keys.request(key).toBuilder().setValue(ByteString.copyFrom(new byte[VALUE]));
    return get(member.write(Command.newBuilder().setPut(put).build(), PATIENCE));
  }

  private static void fill(Member member, IntFunction<String> key) {
    for (int i = 0; i < QUOTA / VALUE - 1; i++) put(member, key.apply(i)).orThrow();
    assertThat(put(member, key.apply(QUOTA))).isEqualTo(NO_SPACE);
  }

  @Test
  void liveDataRaisesNoSpaceEverywhereUntilItIsDeletedCompactedAndDisarmed() {
    try (var cluster = quick(3).setting("quota-backend-bytes", QUOTA).start()) {
      Member filler = core(cluster.followers().get(0));
      Member other = core(cluster.leader());
      fill(filler, i -> "key/" + i);
      assertThat(get(Keys.put(other, "tiny"))).isEqualTo(NO_SPACE);
      assertThat(Keys.current(other).bytes()).isLessThan(QUOTA);

      var all =
          DeleteRangeRequest.newBuilder().setKey(KeyRange.OPEN_END).setRangeEnd(KeyRange.OPEN_END);
      ok(other.write(Command.newBuilder().setDeleteRange(all).build(), PATIENCE));
      // The members may have been first.
      assertThat(get(other.write(Keys.compaction(other.localView().revision()), PATIENCE)))
          .isNotEqualTo(NO_SPACE);
      assertThat(put(filler, "early")).isEqualTo(NO_SPACE);
      Keys.disarm(other);

      for (TestMember node : cluster.members()) put(core(node), node.name()).orThrow();
      assertThat(Keys.current(other).alarms()).isEmpty();
    }
  }

  @Test
  void withNoRetentionSetTheOldestHistoryMakesWay() {
    try (var cluster = quick(3).setting("quota-backend-bytes", QUOTA).start()) {
      Member member = core(cluster.followers().get(0));
      for (int i = 0; i < 5 * QUOTA / VALUE; i++) put(member, "key").orThrow();

      for (TestMember node : cluster.members())
        eventually("room at " + node).until(() -> Keys.current(core(node)).bytes() < QUOTA);
      StoreView view = Keys.current(member);
      assertThat(view.alarms()).isEmpty();
      assertThat(view.compactRevision()).isBetween(2L, view.revision() - 2);
    }
  }

  @Test
  void aRetentionOfZeroKeepsHistoryUntilAClientCompactsIt() {
    try (var cluster =
        quick(1)
            .setting("quota-backend-bytes", QUOTA)
            .setting("auto-compaction-retention", 0)
            .start()) {
      Member member = core(cluster.leader());
      fill(member, i -> "key");
      assertThat(member.localView().compactRevision()).isNegative();

      Keys.disarm(member);
      assertThat(put(member, "key")).isEqualTo(NO_SPACE);

      Keys.compact(member, member.localView().revision());
      Keys.disarm(member);
      assertThat(put(member, "key")).isInstanceOf(Result.Ok.class);
    }
  }

  @Test
  void aMemberWithASmallerQuotaRaisesTheAlarmOverWritesThroughOthers() {
    try (var cluster = quick(1).start()) {
      Member roomy = core(cluster.leader());
      TestMember small = cluster.add();
      small.restartWith(Map.of("quota-backend-bytes", QUOTA));
      for (int i = 0; i < QUOTA / VALUE; i++) put(roomy, "key/" + i).orThrow();

      eventually("the alarm").until(() -> !roomy.localView().alarms().isEmpty());
      assertThat(roomy.localView().alarms())
          .extracting(AlarmMember::getMemberID)
          .containsExactly(small.id());
    }
  }

  @Test
  void aQuotaThatTheHeapCannotHoldIsLoweredWithAWarningWhoseRemedyWorks() {
    long asked = 1L << 40;
    var logger = (Logger) LoggerFactory.getLogger("dev.witan");
    var lines = new ListAppender<ILoggingEvent>();
    Level level = logger.getLevel();
    lines.start();
    logger.addAppender(lines);
    logger.setLevel(Level.WARN);
    try (var cluster = quick(1).setting("quota-backend-bytes", asked).start()) {
      assertThat(core(cluster.leader()).quota().bytes())
          .isLessThan(Runtime.getRuntime().maxMemory() / 2);
    } finally {
      logger.setLevel(level);
      logger.detachAppender(lines);
    }

    Pattern remedy = Pattern.compile("quota is lowered.*-Xmx(\\d+)m");
    assertThat(
            lines.list.stream()
                .flatMap(line -> remedy.matcher(line.getFormattedMessage()).results()))
        .singleElement()
        .satisfies(
            found ->
                assertThat(Quota.heldBy(Long.parseLong(found.group(1)) << 20))
                    .isGreaterThanOrEqualTo(asked));
  }
}
