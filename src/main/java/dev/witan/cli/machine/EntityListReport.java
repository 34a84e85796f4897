package dev.witan.cli.machine;

import static java.util.stream.Collectors.joining;

import dev.witan.member.observe.MemberLog;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A page of a type's ids and kept failures, for people, and as a record for programs. */
record EntityListReport(
    List<String> ids, boolean moreIds, List<FailedDelivery> failures, boolean moreFailures) {
  /** It has one of a timer, a lease in hex and a sender. The command is in base64. */
  record FailedDelivery(
      long number,
      long timeMillis,
      String type,
      String id,
      @Nullable String timer,
      @Nullable String lease,
      @Nullable Sender sender,
      String command,
      String error) {
    static FailedDelivery of(KeptFailure failure) {
      Delivery delivery = failure.getDelivery();
      return new FailedDelivery(
          failure.getNumber(),
          failure.getTimeMillis(),
          delivery.getType(),
          delivery.getId(),
          delivery.hasTimer() ? delivery.getTimer() : null,
          delivery.hasLease() ? Long.toHexString(delivery.getLease()) : null,
          delivery.hasSender()
              ? new Sender(delivery.getSender().getType(), delivery.getSender().getId())
              : null,
          EntityBytes.base64(delivery.getCommand()),
          failure.getError());
    }

    /** Errors and commands are too long to stand side by side in a table. */
    String text() {
      return Stream.of(
              "Failure %d, at %s".formatted(number, Instant.ofEpochMilli(timeMillis)),
              "  Entity   %s %s".formatted(type, id),
              "  Cause    " + cause(),
              "  Command  " + EntityBytes.readable(command),
              "  Error    " + error)
          .map(MemberLog::escape)
          .collect(joining("\n"));
    }

    private String cause() {
      if (sender != null) return "a message from %s %s".formatted(sender.type(), sender.id());
      return timer != null ? "the timer " + timer : "the end of the lease " + lease;
    }
  }

  record Sender(String type, String id) {}

  static EntityListReport of(InspectResponse page) {
    return new EntityListReport(
        page.getIdsList(),
        page.getMoreIds(),
        page.getFailuresList().stream().map(FailedDelivery::of).toList(),
        page.getMoreFailures());
  }

  String text() {
    String entities =
        ids.isEmpty()
            ? "No entities."
            : MachineReport.table(List.of("ID"), ids.stream().map(List::of));
    String kept =
        failures.isEmpty()
            ? "No kept failures."
            : failures.stream().map(FailedDelivery::text).collect(joining("\n\n"));
    return entities + "\n\n" + kept;
  }
}
