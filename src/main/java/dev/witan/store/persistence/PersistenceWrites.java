package dev.witan.store.persistence;

import dev.witan.store.machine.MachineStates;
import dev.witan.wire.v1.ChangeResult;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.PersistResponse;
import java.util.function.Predicate;

/** Applies one request's changes. Each is judged by itself, since they come from many actors. */
public final class PersistenceWrites {
  static final ChangeResult MADE = ChangeResult.getDefaultInstance();

  /** The states after a request, and its answer. */
  public record Outcome(MachineStates next, PersistResponse response) {}

  private PersistenceWrites() {}

  /** {@code full} tells whether the NOSPACE alarm is raised. */
  public static Outcome apply(
      MachineStates states, PersistRequest request, Predicate<String> mayWrite, boolean full) {
    var edit = new PersistenceEdit(states, Math.max(0, request.getTimeMillis()));
    var discards = new Discards(edit, PersistenceRules.weightOf(request));
    var events = new EventWrites(edit, discards);
    var saved = new SavedWrites(edit, discards);
    var response = PersistResponse.newBuilder();
    for (PersistChange change : request.getChangesList()) {
      response.addResults(
          mayWrite.test(change.getPersistenceId())
              ? PersistenceRules.faultOf(change)
                  .map(PersistenceWrites::failed)
                  .orElseGet(() -> apply(change, events, saved, full))
              : denied(change.getPersistenceId()));
    }
    response.setMoreToFree(discards.freeDue());
    return new Outcome(edit.result(), response.build());
  }

  static ChangeResult failed(String causeAndRemedy) {
    return ChangeResult.newBuilder().setFailed(causeAndRemedy).build();
  }

  static ChangeResult conflict(String cause) {
    return ChangeResult.newBuilder()
        .setConflict(cause + ": run one actor for each persistence id, and let it recover again")
        .build();
  }

  private static ChangeResult apply(
      PersistChange change, EventWrites events, SavedWrites saved, boolean full) {
    return switch (change.getActionCase()) {
      case APPEND -> events.append(change);
      case DELETE_EVENTS -> events.delete(change);
      case PART -> saved.addPart(change);
      case ABANDON -> saved.abandon(change);
      case SAVE_SNAPSHOT -> saved.saveSnapshot(change);
      case DELETE_SNAPSHOT -> saved.deleteSnapshot(change);
      case SAVE_STATE -> saved.saveState(change);
      case DELETE_STATE -> saved.deleteState(change, full);
      case ACTION_NOT_SET -> MADE;
    };
  }

  private static ChangeResult denied(String id) {
    return ChangeResult.newBuilder()
        .setDenied(
            "permission denied: grant read and write on the key "
                + MachineStates.keyOfPersistenceId(id).toStringUtf8())
        .build();
  }
}
