package dev.witan.cli;

import com.google.gson.JsonObject;
import dev.witan.backup.BackupFile;
import dev.witan.member.MemberLog;
import dev.witan.store.KeyRange;
import dev.witan.store.StoreView;
import dev.witan.wire.etcd.RangeRequest;

/** What a backup holds, for people and for programs. */
record SnapshotReport(BackupFile backup, StoreView view, long keys) {
  /** To be made before a restore changes the store. */
  static SnapshotReport of(BackupFile backup) {
    StoreView view = backup.store().view();
    return new SnapshotReport(backup, view, countKeys(view));
  }

  String text() {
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
            view.revision(),
            view.compactRevision() > 0 ? ", with history from " + view.compactRevision() : "",
            keys(),
            view.leaseCount(),
            view.access().userNames().size(),
            view.access().isEnabled() ? "on" : "off");
  }

  JsonObject json() {
    var json = new JsonObject();
    json.addProperty("file", backup.path().toString());
    json.addProperty("saved_by", backup.writer());
    json.addProperty("bytes", backup.bytes());
    json.addProperty("checksum", backup.checksum().toString());
    json.addProperty("revision", view.revision());
    json.addProperty("compact_revision", Math.max(0, view.compactRevision()));
    json.addProperty("keys", keys());
    json.addProperty("leases", view.leaseCount());
    json.addProperty("users", view.access().userNames().size());
    json.addProperty("auth", view.access().isEnabled());
    return json;
  }

  private static long countKeys(StoreView view) {
    var all =
        RangeRequest.newBuilder()
            .setKey(KeyRange.OPEN_END)
            .setRangeEnd(KeyRange.OPEN_END)
            .setCountOnly(true);
    return view.range(all.build()).orThrow().getCount();
  }
}
