package dev.witan.member.upkeep;

import dev.witan.member.apply.Applied;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.Replica;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.kv.Answer;
import dev.witan.wire.store.CodeChangesSaved;
import dev.witan.wire.store.Command;
import java.util.concurrent.CompletableFuture;

/**
 * Once a machine is retired or an entity type upgraded, only a replay still needs the old code. So
 * this member saves a snapshot, and then says so in the log, where operators can see it.
 */
public final class CodeChanges {
  private static final long TIMEOUT_MILLIS = 10_000;

  private CompletableFuture<?> pending = CompletableFuture.completedFuture(true);
  private long saving;
  private long saved;

  public void snapshotBegan(Applied state) {
    saving = state.view().machines().head().getCodeChanges();
  }

  public void snapshotSaved() {
    saved = saving;
  }

  public void tick(Replica<Applied, Answer> replica, SnapshotSchedule snapshots, long now) {
    long needed = replica.applied().view().machines().codeChangeAwaiting(replica.self());
    if (needed > saved) snapshots.want();
    if (needed == 0 || needed > saved || !pending.isDone()) return;
    // A restored cluster may not yet have logged its protocol version.
    if (!ProtocolVersion.hasEntities(replica.applied().configuration())) return;
    var call = new Call<Answer>(now + TIMEOUT_MILLIS, new CompletableFuture<>());
    pending = call.answer();
    var news = CodeChangesSaved.newBuilder().setMember(replica.self()).setCodeChanges(saved);
    replica.write(Command.newBuilder().setCodeChangesSaved(news).build().toByteString(), call);
  }
}
