package dev.witan.bench;

import dev.witan.Witan;
import dev.witan.api.Kv;
import dev.witan.api.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.util.ByteString;

/**
 * Measures puts through the actor API of an embedded member, with many under way at once. Its
 * arguments are that member's settings, as {@code --name value}.
 */
public final class Pipelined {
  private static final int UNDER_WAY = 4096;
  private static final int KEYS = 100_000;
  private static final int ROUNDS = 8;
  private static final Duration ROUND = Duration.ofSeconds(5);

  private final AtomicLong stored = new AtomicLong();
  private final AtomicLong failed = new AtomicLong();

  private Pipelined() {}

  public static void main(String[] arguments) throws InterruptedException {
    Settings settings = Settings.defaults();
    for (int i = 0; i < arguments.length; i += 2)
      settings = settings.with(arguments[i].substring("--".length()), arguments[i + 1]);
    ActorSystem<Void> host = ActorSystem.create(Behaviors.empty(), "host");
    Witan witan = Witan.start(host, settings);
    witan.ready().toCompletableFuture().join();
    var run = new Pipelined();
    host.systemActorOf(run.writer(witan), "writer", Props.empty());
    for (int round = 0; round < ROUNDS; round++) run.report();
    host.terminate();
  }

  private void report() throws InterruptedException {
    long before = stored.get();
    long began = System.nanoTime();
    Thread.sleep(ROUND.toMillis());
    double rate = (stored.get() - before) * 1e9 / (System.nanoTime() - began);
    System.out.printf("%,.0f puts/s, %d failed so far%n", rate, failed.get());
  }

  private Behavior<Kv.PutReply> writer(Witan witan) {
    var random = new Random(1);
    byte[] bytes = new byte[256];
    random.nextBytes(bytes);
    ByteString value = ByteString.fromArray(bytes);
    List<ByteString> keys =
        IntStream.range(0, KEYS)
            .mapToObj(i -> ByteString.fromString("/load/%08d".formatted(i)))
            .toList();
    return Behaviors.setup(
        context -> {
          Runnable put =
              () ->
                  witan
                      .ref()
                      .tell(new Kv.Put(keys.get(random.nextInt(KEYS)), value, context.getSelf()));
          for (int i = 0; i < UNDER_WAY; i++) put.run();
          return Behaviors.receiveMessage(
              reply -> {
                (reply instanceof Kv.Stored ? stored : failed).incrementAndGet();
                put.run();
                return Behaviors.same();
              });
        });
  }
}
