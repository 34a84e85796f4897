package dev.witan.cli.machine;

import dev.witan.cli.shell.Words;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.EntityDetail;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;

/** One entity, for people, and as a record for programs. Values and commands are in base64. */
record EntityReport(
    int version,
    List<ValueRow> values,
    List<TableRow> tables,
    List<TimerRow> timers,
    List<MonitorRow> monitors) {
  /** {@code size} is that of the whole value, of which this may be only the start. */
  record ValueRow(String name, int size, String value) {}

  record TableRow(String name, long rows) {}

  record TimerRow(String name, long dueMillis, String command) {}

  /** The lease is in hex, as etcdctl takes it. */
  record MonitorRow(String lease, String command) {}

  static EntityReport of(EntityDetail entity) {
    return new EntityReport(
        entity.getVersion(),
        entity.getValuesList().stream()
            .map(
                value ->
                    new ValueRow(
                        value.getName(), value.getSize(), EntityBytes.base64(value.getValue())))
            .toList(),
        entity.getTablesList().stream()
            .map(table -> new TableRow(table.getName(), table.getRows()))
            .toList(),
        entity.getPendingList().stream()
            .filter(Delivery::hasTimer)
            .map(
                timer ->
                    new TimerRow(
                        timer.getTimer(),
                        timer.getDueMillis(),
                        EntityBytes.base64(timer.getCommand())))
            .toList(),
        entity.getPendingList().stream()
            .filter(Delivery::hasLease)
            .map(
                monitor ->
                    new MonitorRow(
                        Long.toHexString(monitor.getLease()),
                        EntityBytes.base64(monitor.getCommand())))
            .toList());
  }

  String text() {
    return "Last run by version %d.".formatted(version)
        + section(
            List.of("VALUE", "SIZE", "CONTENT"),
            values,
            value ->
                List.of(
                    value.name(), Words.bytes(value.size()), EntityBytes.readable(value.value())))
        + section(
            List.of("TABLE", "ROWS"),
            tables,
            table -> List.of(table.name(), MachineReport.number(table.rows())))
        + section(
            List.of("TIMER", "DUE", "COMMAND"),
            timers,
            timer ->
                List.of(
                    timer.name(),
                    Instant.ofEpochMilli(timer.dueMillis()).toString(),
                    EntityBytes.readable(timer.command())))
        + section(
            List.of("MONITORED LEASE", "COMMAND"),
            monitors,
            monitor -> List.of(monitor.lease(), EntityBytes.readable(monitor.command())));
  }

  private static <T> String section(
      List<String> heading, List<T> rows, Function<T, List<String>> cells) {
    return rows.isEmpty() ? "" : "\n\n" + MachineReport.table(heading, rows.stream().map(cells));
  }
}
