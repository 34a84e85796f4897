package dev.witan.member;

import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.log.LogWrite;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What the member's actors and its callers' threads both touch. */
final class Shared {
  final Intake intake = new Intake();
  final CompletableFuture<List<LogWrite>> recovered = new CompletableFuture<>();
  final CompletableFuture<Void> begun = new CompletableFuture<>();
  final CompletableFuture<Void> ready = new CompletableFuture<>();
  final CompletableFuture<Ending> ended = new CompletableFuture<>();

  volatile StoreView view = new Store().view();
  volatile MemberStatus status = MemberStatus.UNKNOWN;

  /** The clock of every deadline, in milliseconds. */
  static long now() {
    return System.nanoTime() / 1_000_000;
  }

  void end(Ending ending) {
    intake.close();
    var cause = new MemberException(ending.message());
    recovered.completeExceptionally(cause);
    begun.completeExceptionally(cause);
    ready.completeExceptionally(cause);
    ended.complete(ending);
  }
}
