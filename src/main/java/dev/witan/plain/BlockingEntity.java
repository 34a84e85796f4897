package dev.witan.plain;

import dev.witan.api.Claim;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import java.util.List;

/** An {@link EntityRef} whose calls block, and throw a {@link WitanException} if they fail. */
public final class BlockingEntity<C, R> {
  private final PlainCalls calls;
  private final EntityRef<C, R> entity;

  BlockingEntity(PlainCalls calls, EntityRef<C, R> entity) {
    this.calls = calls;
    this.entity = entity;
  }

  public R submit(C command) {
    return calls.reply(true, () -> entity.submit(command)).await();
  }

  public R submit(C command, String requestId) {
    return calls.reply(true, () -> entity.submit(command, requestId)).await();
  }

  /** Runs them in order, as {@link EntityRef#pipeline} does, and gives a reply for each. */
  public List<Machines.Reply<R>> submitAll(List<C> commands) {
    return calls.submitAll(entity, commands).await();
  }

  public R query(C command) {
    return calls.reply(false, () -> entity.query(command)).await();
  }

  public R queryLocal(C command) {
    return calls.reply(false, () -> entity.queryLocal(command)).await();
  }

  public BlockingEntity<C, R> fencedBy(Claim claim) {
    return new BlockingEntity<>(calls, entity.fencedBy(claim));
  }
}
