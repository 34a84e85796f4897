package dev.witan.cli.machine;

import static java.util.Locale.ROOT;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Words;
import dev.witan.member.observe.MemberLog;
import dev.witan.store.machine.SubscriberLag;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.PersistenceSummary;
import dev.witan.wire.v1.TopicSummary;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Machines and topics, for people and for programs. Other commands show parts of it. */
public record MachineReport(ListMachinesResponse listing) {
  private static final List<String> STORED_COLUMNS =
      List.of("MACHINE", "KIND", "VERSION", "ENTITIES", "SIZE", "TIMERS", "KEPT");

  /** What only a running member knows. A backup has none. */
  private static final List<String> LIVE_FIELDS =
      List.of("awaited_members", "commands", "failed_commands", "commands_per_second");

  private record MachineRow(
      String name,
      String kind,
      int version,
      long entities,
      long bytes,
      long quotaBytes,
      long rememberedBytes,
      long timers,
      long monitors,
      long messages,
      long keptFailures,
      List<String> awaitedMembers,
      long commands,
      long failedCommands,
      double commandsPerSecond) {}

  private record TopicRow(
      String name,
      long firstOffset,
      long nextOffset,
      long events,
      long bytes,
      long quotaBytes,
      List<SubscriberRow> subscribers) {}

  private record PersistenceRow(
      long persistenceIds,
      long events,
      long eventBytes,
      long snapshots,
      long states,
      long savedBytes) {
    PersistenceRow(PersistenceSummary held) {
      this(
          held.getPersistenceIds(),
          held.getEvents(),
          held.getEventBytes(),
          held.getSnapshots(),
          held.getStates(),
          held.getSavedBytes());
    }
  }

  private record SubscriberRow(String name, long acknowledged, long lag) {}

  public boolean isEmpty() {
    return listing.getMachinesCount() == 0 && !listing.hasPersistence();
  }

  /** The tables that {@code witan status} shows. */
  public String machines() {
    return withPersistence(
        table(
            Stream.concat(STORED_COLUMNS.stream(), Stream.of("RATE", "FAILED")).toList(),
            listing.getMachinesList().stream()
                .map(machine -> Stream.concat(storedCells(machine), liveCells(machine)).toList())));
  }

  /** The tables of a backup. */
  public String stored() {
    String machines =
        table(
            STORED_COLUMNS,
            listing.getMachinesList().stream().map(machine -> storedCells(machine).toList()));
    return withPersistence(listing.getTopicsCount() == 0 ? machines : machines + "\n\n" + topics());
  }

  private String withPersistence(String machines) {
    if (!listing.hasPersistence()) return machines;
    PersistenceSummary held = listing.getPersistence();
    String persistence =
        table(
            List.of(
                "PERSISTENCE IDS", "EVENTS", "SIZE", "SNAPSHOTS", "DURABLE STATES", "THEIR SIZE"),
            Stream.of(
                List.of(
                    number(held.getPersistenceIds()),
                    number(held.getEvents()),
                    Words.bytes(held.getEventBytes()),
                    number(held.getSnapshots()),
                    number(held.getStates()),
                    Words.bytes(held.getSavedBytes()))));
    return listing.getMachinesCount() == 0 ? persistence : machines + "\n\n" + persistence;
  }

  /** What an operator should see to. The lines are yet to be escaped. */
  public List<String> notes() {
    var notes = new ArrayList<String>();
    for (MachineSummary machine : listing.getMachinesList()) {
      String name = machine.getName();
      if (machine.getKeptFailures() > 0)
        notes.add(
            "%s keeps %s. See witan machine inspect %s."
                .formatted(name, Words.count(machine.getKeptFailures(), "failure"), name));
      if (machine.getAwaitedMembersCount() > 0)
        notes.add(
            "Keep the code of %s until these members have saved a snapshot: %s."
                .formatted(
                    machine.getRetired() ? name : name + " before version " + machine.getVersion(),
                    String.join(", ", machine.getAwaitedMembersList())));
    }
    return notes;
  }

  public JsonObject json() {
    var json = new JsonObject();
    json.add(
        "machines",
        Json.tree(listing.getMachinesList().stream().map(MachineReport::machineRow).toList()));
    json.add(
        "topics",
        Json.tree(listing.getTopicsList().stream().map(MachineReport::topicRow).toList()));
    if (listing.hasPersistence())
      json.add("persistence", Json.tree(new PersistenceRow(listing.getPersistence())));
    timeMillis().ifPresent(time -> json.addProperty("time_millis", time));
    return json;
  }

  public JsonObject storedJson() {
    JsonObject json = json();
    for (JsonElement machine : json.getAsJsonArray("machines"))
      LIVE_FIELDS.forEach(machine.getAsJsonObject()::remove);
    return json;
  }

  /** The log's time, which is kept only for entity types. */
  OptionalLong timeMillis() {
    boolean kept =
        listing.getTimeMillis() != 0
            && listing.getMachinesList().stream()
                .anyMatch(machine -> machine.getKind() == MachineSummary.Kind.ENTITY_TYPE);
    return kept ? OptionalLong.of(listing.getTimeMillis()) : OptionalLong.empty();
  }

  String text(Instant now) {
    if (isEmpty())
      return "No machine is in effect. One takes effect once every member has started with it.";
    var parts = new ArrayList<>(List.of(machines()));
    if (listing.getTopicsCount() > 0) parts.add(topics());
    if (listing.getTopicsList().stream().anyMatch(topic -> topic.getSubscribersCount() > 0))
      parts.add(subscribers());
    var lines = new ArrayList<>(notes());
    timeMillis().ifPresent(time -> lines.add(clock(time, now)));
    if (!lines.isEmpty()) parts.add(lines.stream().map(MemberLog::escape).collect(joining("\n")));
    return String.join("\n\n", parts);
  }

  private String topics() {
    return table(
        List.of("TOPIC", "EVENTS", "SIZE", "NEXT OFFSET", "SUBSCRIBERS"),
        listing.getTopicsList().stream()
            .map(
                topic ->
                    List.of(
                        topic.getName(),
                        number(topic.getEvents()),
                        size(topic.getBytes(), topic.getQuotaBytes()),
                        String.valueOf(topic.getNextOffset()),
                        number(topic.getSubscribersCount()))));
  }

  private String subscribers() {
    var rows = new ArrayList<List<String>>();
    for (TopicSummary topic : listing.getTopicsList()) {
      for (SubscriberRow each : topicRow(topic).subscribers())
        rows.add(
            List.of(
                topic.getName(),
                each.name(),
                String.valueOf(each.acknowledged()),
                number(each.lag())));
    }
    return table(List.of("TOPIC", "SUBSCRIBER", "ACKNOWLEDGED", "LAG"), rows.stream());
  }

  private static String clock(long timeMillis, Instant now) {
    long behind = (now.toEpochMilli() - timeMillis) / 1000;
    return "The log's time is %s, which is %s s %s the clock here."
        .formatted(
            Instant.ofEpochMilli(timeMillis),
            number(Math.abs(behind)),
            behind < 0 ? "ahead of" : "behind");
  }

  private static Stream<String> storedCells(MachineSummary machine) {
    boolean entities = machine.getKind() == MachineSummary.Kind.ENTITY_TYPE;
    return Stream.of(
        machine.getName(),
        kind(machine).replace('_', ' '),
        String.valueOf(machine.getVersion()),
        entities ? number(machine.getEntities()) : "-",
        machine.getRetired() ? "-" : size(machine.getBytes(), machine.getQuotaBytes()),
        entities ? number(machine.getTimers()) : "-",
        entities ? number(machine.getKeptFailures()) : "-");
  }

  private static Stream<String> liveCells(MachineSummary machine) {
    if (machine.getRetired()) return Stream.of("-", "-");
    double rate = machine.getCommandsPerSecond();
    return Stream.of(
        String.format(ROOT, rate > 0 && rate < 10 ? "%.1f/s" : "%,.0f/s", rate),
        number(machine.getFailedCommands()));
  }

  private static MachineRow machineRow(MachineSummary machine) {
    return new MachineRow(
        machine.getName(),
        kind(machine),
        machine.getVersion(),
        machine.getEntities(),
        machine.getBytes(),
        machine.getQuotaBytes(),
        machine.getRememberedBytes(),
        machine.getTimers(),
        machine.getMonitors(),
        machine.getMessages(),
        machine.getKeptFailures(),
        machine.getAwaitedMembersList(),
        machine.getCommands(),
        machine.getFailedCommands(),
        machine.getCommandsPerSecond());
  }

  private static TopicRow topicRow(TopicSummary topic) {
    return new TopicRow(
        topic.getName(),
        topic.getFirstOffset(),
        topic.getNextOffset(),
        topic.getEvents(),
        topic.getBytes(),
        topic.getQuotaBytes(),
        topic.getSubscribersList().stream()
            .map(
                each ->
                    new SubscriberRow(
                        each.getName(), each.getAcknowledged(), SubscriberLag.of(topic, each)))
            .toList());
  }

  private static String kind(MachineSummary machine) {
    return machine.getRetired() ? "retired" : Ascii.toLowerCase(machine.getKind().name());
  }

  private static String size(long bytes, long quota) {
    return Words.bytes(bytes) + (quota == 0 ? "" : " of " + Words.bytes(quota));
  }

  static String number(long number) {
    return String.format(ROOT, "%,d", number);
  }

  static String table(List<String> heading, Stream<List<String>> rows) {
    return Words.table(Stream.concat(Stream.of(heading), rows).toList());
  }
}
