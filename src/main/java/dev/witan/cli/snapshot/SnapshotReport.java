package dev.witan.cli.snapshot;

import com.google.gson.JsonObject;
import dev.witan.backup.BackupFile;
import dev.witan.cli.machine.MachineReport;
import dev.witan.cli.shell.Words;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.store.StoreRecord;

/** What a backup holds, for people and for programs. */
record SnapshotReport(BackupFile backup) {
  String text() {
    MachineReport machines = machines();
    return machines.isEmpty() ? store() : store() + "\n\n" + machines.stored();
  }

  private MachineReport machines() {
    return new MachineReport(backup.contents().machines());
  }

  private String store() {
    StoreRecord.Start start = backup.contents().start();
    return """
        File       %s
        Saved by   %s
        Size       %s
        Checksum   %s
        Revision   %d%s
        Keys       %d
        Leases     %d
        Users      %d, and auth is %s"""
        .formatted(
            MemberLog.escape(backup.path().toString()),
            backup.writer(),
            Words.bytes(backup.bytes()),
            backup.checksum(),
            start.getRevision(),
            start.getCompactRevision() > 0
                ? ", with history from " + start.getCompactRevision()
                : "",
            backup.contents().keys(),
            backup.contents().leases(),
            start.getAccess().getUsersCount(),
            start.getAccess().getEnabled() ? "on" : "off");
  }

  JsonObject json() {
    StoreRecord.Start start = backup.contents().start();
    var json = new JsonObject();
    json.addProperty("file", backup.path().toString());
    json.addProperty("saved_by", backup.writer().toString());
    json.addProperty("bytes", backup.bytes());
    json.addProperty("checksum", backup.checksum().toString());
    json.addProperty("revision", start.getRevision());
    json.addProperty("compact_revision", Math.max(0, start.getCompactRevision()));
    json.addProperty("keys", backup.contents().keys());
    json.addProperty("leases", backup.contents().leases());
    json.addProperty("users", start.getAccess().getUsersCount());
    json.addProperty("auth", start.getAccess().getEnabled());
    if (!machines().isEmpty()) json.asMap().putAll(machines().storedJson().asMap());
    return json;
  }
}
