package dev.witan.store.persistence;

import dev.witan.store.machine.MachineErrors;
import dev.witan.wire.store.Discarded;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.store.Upload;
import dev.witan.wire.v1.ChangeResult;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.Saved;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Saves and deletes snapshots and durable states. Each is one small row that names its parts, so it
 * appears and goes at once, however large it is.
 */
record SavedWrites(PersistenceEdit edit, Discards discards) {
  private static final long UPLOAD_PATIENCE_MILLIS = 10 * 60_000;

  private static final ChangeResult PARTS_MISSING =
      PersistenceWrites.failed(
          "its earlier parts are gone, as they are ten minutes after the last came: check the members' clocks, and save it again");

  ChangeResult addPart(PersistChange change) {
    String id = change.getPersistenceId();
    Optional<Upload> upload = uploadOf(change);
    int have = upload.map(Upload::getParts).orElse(0);
    if (change.getPart().getIndex() < have) return PersistenceWrites.MADE;
    if (change.getPart().getIndex() > have) return PARTS_MISSING;

    // A late copy of a first part begins a new set, and so cannot harm one that has been saved.
    long serial = upload.map(Upload::getSerial).orElseGet(edit::nextSerial);
    upload.ifPresent(known -> discards.cancel(known.getExpiresMillis(), serial));
    long expires = edit.time + UPLOAD_PATIENCE_MILLIS;
    discards.schedule(expires, serial, partsOf(id, serial).setUpload(change.getWriteId()));
    var next = Upload.newBuilder().setSerial(serial).setParts(have + 1).setExpiresMillis(expires);
    edit.put(totals(), PersistenceKeys.upload(id, change.getWriteId()), next.build().toByteArray());
    edit.replace(
        totals(),
        PersistenceKeys.part(id, serial, have),
        null,
        change.getPart().getContent().toByteArray());
    return PersistenceWrites.MADE;
  }

  ChangeResult abandon(PersistChange change) {
    uploadOf(change)
        .ifPresent(
            upload -> {
              end(change, upload);
              discards.add(partsOf(change.getPersistenceId(), upload.getSerial()));
            });
    return PersistenceWrites.MADE;
  }

  ChangeResult saveSnapshot(PersistChange change) {
    byte[] key =
        PersistenceKeys.snapshot(change.getPersistenceId(), change.getSaveSnapshot().getNumber());
    byte[] row = edit.rows().get(key);
    if (isBy(change, row)) return PersistenceWrites.MADE;
    if (!save(change, change.getSaveSnapshot(), key, row)) return PARTS_MISSING;
    if (row == null) edit.state.setSnapshots(edit.state.getSnapshots() + 1);
    return PersistenceWrites.MADE;
  }

  /** It names the very snapshot, so a copy that comes late deletes no newer one. */
  ChangeResult deleteSnapshot(PersistChange change) {
    byte[] key = PersistenceKeys.snapshot(change.getPersistenceId(), change.getDeleteSnapshot());
    byte[] row = edit.rows().get(key);
    if (isBy(change, row)) {
      replace(change, key, row, null);
      edit.state.setSnapshots(edit.state.getSnapshots() - 1);
    }
    return PersistenceWrites.MADE;
  }

  ChangeResult saveState(PersistChange change) {
    byte[] key = PersistenceKeys.state(change.getPersistenceId());
    byte[] row = edit.rows().get(key);
    return settle(change, change.getSaveState().getNumber(), row)
        .orElseGet(
            () -> {
              if (!save(change, change.getSaveState(), key, row)) return PARTS_MISSING;
              if (parse(row).getParts() == 0) edit.state.setStates(edit.state.getStates() + 1);
              return PersistenceWrites.MADE;
            });
  }

  /** The revision stays, so that a writer from before the deletion is still refused. */
  ChangeResult deleteState(PersistChange change, boolean full) {
    byte[] key = PersistenceKeys.state(change.getPersistenceId());
    byte[] row = edit.rows().get(key);
    if (row == null && full) return PersistenceWrites.failed(MachineErrors.STORE_FULL.message());
    return settle(change, change.getDeleteState(), row)
        .orElseGet(
            () -> {
              var none =
                  Saved.newBuilder()
                      .setNumber(change.getDeleteState())
                      .setWriteId(change.getWriteId());
              replace(change, key, row, none.build());
              if (parse(row).getParts() > 0) edit.state.setStates(edit.state.getStates() - 1);
              return PersistenceWrites.MADE;
            });
  }

  /** The result of a change of a state that is a retry, or has the wrong revision. */
  private static Optional<ChangeResult> settle(
      PersistChange change, long revision, byte @Nullable [] row) {
    long now = parse(row).getNumber();
    if (revision == now && isBy(change, row)) return Optional.of(PersistenceWrites.MADE);
    return revision == now + 1
        ? Optional.empty()
        : Optional.of(
            PersistenceWrites.conflict(
                "the next revision is %d, and not %d".formatted(now + 1, revision)));
  }

  /** False, with nothing changed, if parts are missing. */
  private boolean save(
      PersistChange change, PersistChange.Save save, byte[] key, byte @Nullable [] row) {
    int earlier = save.getEarlierParts();
    Optional<Upload> upload = earlier == 0 ? Optional.empty() : uploadOf(change);
    if (earlier != upload.map(Upload::getParts).orElse(0)) return false;
    upload.ifPresent(whole -> end(change, whole));
    long serial = upload.map(Upload::getSerial).orElseGet(edit::nextSerial);
    edit.replace(
        totals(),
        PersistenceKeys.part(change.getPersistenceId(), serial, earlier),
        null,
        save.getLastPart().toByteArray());
    var saved =
        Saved.newBuilder()
            .setNumber(save.getNumber())
            .setTimeMillis(save.getTimeMillis())
            .setWriteId(change.getWriteId())
            .setSerial(serial)
            .setParts(earlier + 1);
    replace(change, key, row, saved.build());
    return true;
  }

  private void replace(
      PersistChange change, byte[] key, byte @Nullable [] row, @Nullable Saved next) {
    edit.replace(totals(), key, row, next == null ? null : next.toByteArray());
    Saved old = parse(row);
    if (old.getParts() > 0) discards.add(partsOf(change.getPersistenceId(), old.getSerial()));
  }

  private Optional<Upload> uploadOf(PersistChange change) {
    return Optional.ofNullable(
            edit.rows().get(PersistenceKeys.upload(change.getPersistenceId(), change.getWriteId())))
        .map(row -> PersistenceEdit.parse(Upload.parser(), row));
  }

  private void end(PersistChange change, Upload upload) {
    edit.put(
        totals(), PersistenceKeys.upload(change.getPersistenceId(), change.getWriteId()), null);
    discards.cancel(upload.getExpiresMillis(), upload.getSerial());
  }

  private RowTotals.Builder totals() {
    return edit.state.getSavedRowsBuilder();
  }

  private static Discarded.Builder partsOf(String id, long serial) {
    return Discarded.newBuilder().setPersistenceId(id).setPartsOfSerial(serial);
  }

  private static boolean isBy(PersistChange change, byte @Nullable [] row) {
    return row != null && parse(row).getWriteId() == change.getWriteId();
  }

  private static Saved parse(byte @Nullable [] row) {
    return PersistenceEdit.parse(Saved.parser(), row);
  }
}
