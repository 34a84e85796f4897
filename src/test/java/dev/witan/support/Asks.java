package dev.witan.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.witan.Witan;
import dev.witan.api.Command;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorRef;

/** The actor protocol, for tests that wait for each reply. */
public final class Asks {
  public static final Duration PATIENCE = Duration.ofSeconds(30);

  private Asks() {}

  /** Throws what the stage failed with. */
  public static <T> T done(CompletionStage<T> stage) {
    try {
      return stage
          .toCompletableFuture()
          .copy()
          .orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS)
          .join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  /** The reply, which must be of the given kind. */
  public static <R, K extends R> K ask(
      Witan witan, Class<K> kind, Function<ActorRef<R>, Command> command) {
    R reply = done(witan.ask(command));
    assertThat(reply).isInstanceOf(kind);
    return kind.cast(reply);
  }

  public static long put(Witan witan, String key, String value) {
    return Asks.<Kv.PutReply, Kv.Stored>ask(
            witan, Kv.Stored.class, to -> new Kv.Put(key, value, to))
        .revision();
  }

  /** For a test that cares only that the key is there. */
  public static void put(Witan witan, String key) {
    put(witan, key, "");
  }

  public static CompletableFuture<Kv.PutReply> startPut(Witan witan, String key, String value) {
    return witan.<Kv.PutReply>ask(to -> new Kv.Put(key, value, to)).toCompletableFuture();
  }

  public static void assertHolds(Witan witan, String key) {
    assertThat(get(witan, key)).isInstanceOf(Kv.Found.class);
  }

  public static Kv.GetReply get(Witan witan, String key) {
    return done(witan.<Kv.GetReply>ask(to -> new Kv.Get(key, to)));
  }

  public static String text(Witan witan, String key) {
    return Asks.<Kv.GetReply, Kv.Found>ask(witan, Kv.Found.class, to -> new Kv.Get(key, to)).text();
  }

  public static Machines.Reply<Long> add(Witan witan, long number) {
    return done(witan.<Machines.Reply<Long>>ask(to -> new Machines.Submit<>(Tally.V1, number, to)));
  }

  public static Machines.Reply<Long> sum(Witan witan) {
    return done(witan.<Machines.Reply<Long>>ask(to -> new Machines.Query<>(Tally.V1, 0L, to)));
  }

  /** Asserts that the reply is a failure for this reason, which changed nothing. */
  public static Failed assertRefused(Object reply, Failed.Reason reason) {
    Failed failed = failure(reply);
    assertThat(failed).isEqualTo(new Failed(reason, false, failed.message()));
    return failed;
  }

  public static Failed failure(Object reply) {
    if (reply instanceof Machines.Reply<?> wrapped)
      return wrapped.fold(value -> fail("The machine replied " + value), failed -> failed);
    assertThat(reply).isInstanceOf(Failed.class);
    return (Failed) reply;
  }
}
