package dev.witan.bench;

import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Value;
import java.time.Duration;
import java.util.Random;

/** The entity types that {@link EntityBench} measures. Commands and replies are numbers. */
public final class BenchTypes {
  private BenchTypes() {}

  private interface OfNumbers extends EntityType<Long, Long> {
    @Override
    default Codec<Long> commandCodec() {
      return KeyCodec.LONG;
    }

    @Override
    default Codec<Long> replyCodec() {
      return KeyCodec.LONG;
    }

    @Override
    default long quotaBytes() {
      return 1 << 30;
    }
  }

  /** Adds up its commands. */
  public record Counter() implements OfNumbers {
    private static final Value<Long> SUM = Value.of("sum", KeyCodec.LONG, 0L);

    @Override
    public String name() {
      return "counter";
    }

    @Override
    public Long handle(EntityContext<Long> counter, Long more) {
      long sum = counter.get(SUM) + more;
      if (more != 0) counter.set(SUM, sum);
      return sum;
    }
  }

  /** Keeps a number, and a timer for a day later. With 0, it only replies with the number. */
  public record Reminder() implements OfNumbers {
    private static final Value<Long> NUMBER = Value.of("number", KeyCodec.LONG, 0L);

    @Override
    public String name() {
      return "reminder";
    }

    @Override
    public Long handle(EntityContext<Long> reminder, Long number) {
      if (number != 0) {
        reminder.set(NUMBER, number);
        reminder.setTimer("due", Duration.ofDays(1), 0L);
      }
      return reminder.get(NUMBER);
    }
  }

  /** Jobs of 100 bytes. Taking one sets its timer, and finishing it cancels that. */
  public record Queue() implements OfNumbers {
    static final long ENQUEUE = 1;
    static final long TAKE = 2;
    static final long FINISH = 3;

    private static final Value<Long> LAST = Value.of("last", KeyCodec.LONG, 0L);
    private static final Table<Long, byte[]> READY = Table.of("ready", KeyCodec.LONG, Codec.BYTES);
    private static final Table<Long, byte[]> TAKEN = Table.of("taken", KeyCodec.LONG, Codec.BYTES);

    @Override
    public String name() {
      return "queue";
    }

    /** Replies with how many are ready. */
    @Override
    public Long handle(EntityContext<Long> queue, Long command) {
      Rows<Long, byte[]> ready = queue.table(READY);
      Rows<Long, byte[]> taken = queue.table(TAKEN);
      if (command == ENQUEUE) {
        long number = queue.get(LAST) + 1;
        queue.set(LAST, number);
        byte[] job = new byte[100];
        new Random(number).nextBytes(job);
        ready.put(number, job);
      } else if (command == TAKE) {
        Rows.Row<Long, byte[]> job = ready.first().orElseThrow();
        ready.delete(job.key());
        taken.put(job.key(), job.value());
        queue.setTimer("job " + job.key(), Duration.ofSeconds(30), 0L);
      } else if (command == FINISH) {
        long number = taken.first().orElseThrow().key();
        taken.delete(number);
        queue.cancelTimer("job " + number);
      }
      return ready.size();
    }
  }
}
