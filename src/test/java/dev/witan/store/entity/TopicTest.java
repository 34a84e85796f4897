package dev.witan.store.entity;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.NEWS;
import static dev.witan.support.Script.publishing;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.AcknowledgeResponse;
import dev.witan.wire.v1.PublishedEvent;
import dev.witan.wire.v1.SubscribeRequest;
import dev.witan.wire.v1.UnsubscribeRequest;
import java.util.List;
import org.junit.jupiter.api.Test;

class TopicTest {
  private static final String EVENT = "x".repeat(1000);

  private final EntityStore entities =
      EntityStore.of(A.withTopic(NEWS.withQuotaBytes(3500).withRetention(ofHours(2))));

  @Test
  void theOldestEventsMakeWayAndAReaderThatNeededThemIsTold() {
    publish(5);

    assertThat(offsets(from(TopicReads.FROM_OLDEST))).containsExactly(3L, 4L, 5L);
    assertThat(offsets(from(TopicReads.FROM_NEXT))).isEmpty();
    assertThatThrownBy(() -> offsets(from(2)))
        .hasMessageContaining("no longer has offset 2, and begins at 3");
    assertThatThrownBy(() -> offsets(from(7))).hasMessageContaining("has no offset 7");
  }

  @Test
  void eventsGoAfterTheirRetention() {
    publish(1);
    entities.pass(ofHours(1));
    publish(1);

    entities.pass(ofHours(1).plusSeconds(1));

    assertThat(offsets(from(TopicReads.FROM_OLDEST))).containsExactly(2L);
  }

  @Test
  void nothingIsDroppedThatANamedSubscriberHasNotAcknowledged() {
    assertThat(acknowledge(0)).isEqualTo("0");
    publish(3);
    assertThat(entities.pass(ofHours(9))).isZero();

    assertThat(entities.submit(A, "x", publishing(EVENT)))
        .contains("have the subscriber slow acknowledge");
    assertThat(acknowledge(1)).isEqualTo("1");
    assertThat(acknowledge(0)).isEqualTo("1");
    assertThat(acknowledge(4)).contains("has no offset 4 yet");
    publish(1);
    assertThat(offsets(from(0).setSubscriber("slow"))).containsExactly(2L, 3L, 4L);

    entities.ok(
        Command.newBuilder()
            .setUnsubscribe(
                UnsubscribeRequest.newBuilder().setTopic("news").setSubscriber("slow")));
    assertThat(acknowledge(2)).contains("has no subscriber slow");
    entities.deliver();
    assertThat(offsets(from(TopicReads.FROM_OLDEST))).containsExactly(4L);
  }

  @Test
  void inANewClusterOffsetsJumpPastThoseThatTheOldOneMayHaveUsed() {
    assertThat(acknowledge(0)).isEqualTo("0");
    publish(2);

    entities.store.beginAt(1_000_000);
    publish(1);

    assertThat(entities.states().time()).isEqualTo(EntityStore.START);
    assertThat(offsets(from(0).setSubscriber("slow"))).containsExactly(1L, 2L, 1_000_000L);
    assertThat(offsets(from(3))).containsExactly(1_000_000L);
    assertThatThrownBy(() -> offsets(from(4))).hasMessageContaining("no longer has offset 4");
    assertThat(acknowledge(50)).isEqualTo("50");
    entities.pass(ofHours(3));
    assertThat(offsets(from(TopicReads.FROM_OLDEST))).containsExactly(1_000_000L);
  }

  private void publish(int count) {
    for (int i = 0; i < count; i++)
      assertThat(entities.submit(A, "x", publishing(EVENT))).isEmpty();
  }

  private String acknowledge(long offset) {
    var request =
        AcknowledgeRequest.newBuilder().setTopic("news").setSubscriber("slow").setOffset(offset);
    return entities
        .apply(Command.newBuilder().setAcknowledge(request))
        .fold(
            response -> String.valueOf(((AcknowledgeResponse) response).getAcknowledged()),
            RpcError::message);
  }

  private static SubscribeRequest.Builder from(long offset) {
    return SubscribeRequest.newBuilder().setTopic("news").setFromOffset(offset);
  }

  private List<Long> offsets(SubscribeRequest.Builder request) {
    MachineStates states = entities.states();
    long first = TopicReads.start(states, request.build()).orThrow();
    return Lists.transform(
        TopicReads.page(states, "news", first).orThrow().getEventsList(),
        PublishedEvent::getOffset);
  }
}
