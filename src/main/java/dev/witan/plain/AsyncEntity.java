package dev.witan.plain;

import dev.witan.api.Claim;
import dev.witan.api.Machines;
import dev.witan.api.entity.EntityRef;
import java.util.List;
import java.util.concurrent.CompletionStage;

/** The calls of {@link BlockingEntity}, as the stages of {@link AsyncClient}. */
public final class AsyncEntity<C, R> {
  private final PlainCalls calls;
  private final EntityRef<C, R> entity;

  AsyncEntity(PlainCalls calls, EntityRef<C, R> entity) {
    this.calls = calls;
    this.entity = entity;
  }

  public CompletionStage<R> submit(C command) {
    return calls.reply(true, () -> entity.submit(command)).stage();
  }

  public CompletionStage<R> submit(C command, String requestId) {
    return calls.reply(true, () -> entity.submit(command, requestId)).stage();
  }

  public CompletionStage<List<Machines.Reply<R>>> submitAll(List<C> commands) {
    return calls.submitAll(entity, commands).stage();
  }

  public CompletionStage<R> query(C command) {
    return calls.reply(false, () -> entity.query(command)).stage();
  }

  public CompletionStage<R> queryLocal(C command) {
    return calls.reply(false, () -> entity.queryLocal(command)).stage();
  }

  public AsyncEntity<C, R> fencedBy(Claim claim) {
    return new AsyncEntity<>(calls, entity.fencedBy(claim));
  }
}
