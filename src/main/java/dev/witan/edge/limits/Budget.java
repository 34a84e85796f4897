package dev.witan.edge.limits;

import dev.witan.net.Loop;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.DoubleSupplier;

/**
 * A share of the heap that connections draw on, so that no number of them can exhaust it, and none
 * can crowd out the others. A connection gets more only while it holds no more than four times what
 * is free: one alone gets four fifths, and many leave a part for whoever comes next. Claims that
 * find no room wait in turns, and if too many do, the heaviest connection's are refused.
 */
public final class Budget {
  /** It leaves the call time to run, within the shortest timeout of a request. */
  public static final Duration MAX_WAIT = Duration.ofSeconds(4);

  private static final int TIMES_THE_FREE = 4;

  /** A claim of this size need not queue behind larger ones. */
  private static final int SMALL_BYTES = 32 << 10;

  public final long limit;

  private final long maxWaiting;
  private final FairQueue<Account, Claim> waiting = new FairQueue<>(claim -> claim.weight);
  private volatile long used;
  private int holders;

  /** For claims that never wait. */
  public Budget(long limit) {
    this(limit, 0);
  }

  /**
   * @param maxWaiting what the claims that wait may hold meanwhile
   */
  public Budget(long limit, long maxWaiting) {
    this.limit = limit;
    this.maxWaiting = maxWaiting;
  }

  public static void measure(PrometheusRegistry registry, Map<String, DoubleSupplier> ratios) {
    GaugeWithCallback.builder()
        .name("witan_client_limit_used_ratio")
        .help("How much of each limit the clients take.")
        .labelNames("limit")
        .callback(gauge -> ratios.forEach((name, ratio) -> gauge.call(ratio.getAsDouble(), name)))
        .register(registry);
  }

  public long used() {
    return used;
  }

  public double usedRatio() {
    return (double) used / limit;
  }

  public synchronized boolean hasWaiting() {
    return waiting.size() > 0;
  }

  /** The account of one connection, on whose loop its claims are answered. */
  public Account open(Loop loop) {
    return new Account(loop);
  }

  /** A wish for bytes, which waits for its turn. */
  public final class Claim {
    private final Account account;
    private final long bytes;
    private final long ceiling;
    private final long weight;
    private final CompletableFuture<Boolean> granted = new CompletableFuture<>();

    private Claim(Account account, long bytes, long ceiling, long weight) {
      this.account = account;
      this.bytes = bytes;
      this.ceiling = ceiling;
      this.weight = weight;
    }

    /** If true, the account has taken the bytes. */
    public CompletionStage<Boolean> granted() {
      return granted;
    }

    /** Has it refused, unless it is decided already. */
    public void withdraw() {
      List<Claim> served;
      synchronized (Budget.this) {
        if (!waiting.remove(account, this)) return;
        served = serveWaiting();
      }
      decide(false);
      served.forEach(claim -> claim.decide(true));
    }

    private void decide(boolean verdict) {
      account.loop.execute(() -> granted.complete(verdict));
    }
  }

  /** What one connection holds. A ceiling bounds the total of all, but admits one claim alone. */
  public final class Account {
    private final Loop loop;
    private long held;

    private Account(Loop loop) {
      this.loop = loop;
    }

    public boolean tryTake(long bytes, long ceiling) {
      synchronized (Budget.this) {
        boolean mustQueue = waiting.size() > 0 && (bytes > SMALL_BYTES || waiting.has(this));
        if (mustQueue || !hasRoom(bytes, ceiling)) return false;
        add(bytes);
        return true;
      }
    }

    /**
     * Waits for the bytes, holding {@code weight} meanwhile, and for no longer than it is worth.
     */
    public Claim claim(long bytes, long ceiling, long weight, Duration timeLeft) {
      var claim = new Claim(this, bytes, ceiling, weight);
      var refused = new ArrayList<Claim>();
      List<Claim> served;
      synchronized (Budget.this) {
        waiting.add(this, claim);
        served = new ArrayList<>(serveWaiting());
        while (waiting.weight() > maxWaiting && waiting.size() > 1)
          refused.add(waiting.dropHeaviest(account -> account.held));
        if (!refused.isEmpty()) served.addAll(serveWaiting());
      }
      Loop.Timer deadline =
          loop.schedule(timeLeft.compareTo(MAX_WAIT) < 0 ? timeLeft : MAX_WAIT, claim::withdraw);
      var unused = claim.granted.thenRun(deadline::cancel);
      served.forEach(each -> each.decide(true));
      refused.forEach(each -> each.decide(false));
      return claim;
    }

    public boolean hasRoom(long bytes, long ceiling) {
      synchronized (Budget.this) {
        return isWithinShare(ceiling) && fits(bytes, ceiling);
      }
    }

    /** For bytes that exist already. */
    public void take(long bytes) {
      synchronized (Budget.this) {
        add(bytes);
      }
    }

    public void giveBack(long bytes) {
      List<Claim> served;
      synchronized (Budget.this) {
        add(-bytes);
        served = serveWaiting();
      }
      for (Claim claim : served) claim.decide(true);
    }

    /** Whether the budget is overdrawn, and this account holds more than an even part of it. */
    public boolean isOverShare() {
      if (used <= limit) return false;
      synchronized (Budget.this) {
        return held * holders > limit;
      }
    }

    private boolean isWithinShare(long ceiling) {
      return held == 0 || held <= TIMES_THE_FREE * (ceiling - used);
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // It is written under the lock alone.
    private void add(long bytes) {
      holders += Long.signum(held + bytes) - Long.signum(held);
      held += bytes;
      used += bytes;
    }
  }

  private boolean fits(long bytes, long ceiling) {
    return used == 0 || used + bytes <= ceiling;
  }

  private List<Claim> serveWaiting() {
    if (waiting.size() == 0) return List.of();
    var served = new ArrayList<Claim>();
    // The one whose turn it is keeps it until it fits, or a large claim would never be served.
    for (Claim next;
        (next = waiting.peek(claim -> claim.account.isWithinShare(claim.ceiling))) != null
            && fits(next.bytes, next.ceiling); ) {
      waiting.serve(next.account);
      next.account.add(next.bytes);
      served.add(next);
    }
    return served;
  }
}
