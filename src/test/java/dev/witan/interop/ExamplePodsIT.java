package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Json;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The box office, whose members are embedded. */
class ExamplePodsIT extends PodStory {
  @Override
  String kustomization() {
    return "examples/k8s";
  }

  @Override
  Image image(Path directory) throws IOException {
    return Image.example(directory);
  }

  @Test
  @Order(1)
  void theNodesFoundAClusterAndTakeABooking() {
    startAllPods();
    audit.eventually("a report is written").until(() -> reports(rig.pod("witan-0"), 100));
    assertThat(book(rig.pod("witan-0"), "ada/60")).startsWith("Booked. 40 seats");
  }

  /** The host's shutdown must wait for the removal, and its member must begin anew inside it. */
  @Test
  @Order(3)
  void nodesThatAreScaledAwayLeaveAndLaterRejoin() {
    scaleToOneAndBack();
  }

  /** Each node replays the state machine's commands, and must find the others by name again. */
  @Test
  @Order(4)
  void membersResumeWhenAllAddressesChangeAtOnce() {
    changeEveryAddressAtOnce();
  }

  /** The setting comes through pod.conf, and the blank nodes are sent the state machine. */
  @Test
  @Order(5)
  void twoLostVolumesOfThreeAreRecoveredWithOneSetting() {
    loseTwoVolumesAndRecover();
  }

  /** Runs last. */
  @Test
  void theFirstBookingStillCountsAtEveryNode() {
    for (Pod pod : rig.pods()) {
      audit.eventually(pod.name() + " reports").until(() -> reports(pod, 40));
      assertThat(book(pod, "bo/60")).startsWith("Refused. 40 seats");
    }
  }

  private static boolean reports(Pod pod, int free) {
    return new Json(url(pod)).get("/report").text().startsWith(free + " seats free");
  }

  private static String book(Pod pod, String booking) {
    var rest = new Rest(Rest.builder().build(), Rig.PATIENCE);
    return rest.call("PUT", url(pod) + "/bookings/" + booking, null).text();
  }

  private static String url(Pod pod) {
    return pod.container().url("http", "http");
  }
}
