package dev.witan.bank;

import java.util.SplittableRandom;

/** Makes one client's random orders, each with an id of its own. */
public final class Orders {
  private static final int LONGEST_HOLD_MILLIS = 1500;

  private final String client;
  private final SplittableRandom random;
  private long made;

  public Orders(String client, SplittableRandom random) {
    this.client = client;
    this.random = random;
  }

  public String account() {
    return TestBank.ACCOUNTS.get(random.nextInt(TestBank.ACCOUNTS.size()));
  }

  /** Transfers are odd and holds are even, so that one of each cannot make up for the other. */
  public Order next() {
    String id = nextId();
    long even = 2L * random.nextInt(1, 10);
    boolean fragile = random.nextInt(12) == 0;
    // So few names that holds are replaced and cancelled. A kept failure cannot be, so it has its
    // own.
    String hold = fragile ? id : "hold " + random.nextInt(4);
    return switch (random.nextInt(12)) {
      case 0, 1, 2, 3 ->
          new Order(Order.Kind.HOLD, id, hold, even, random.nextInt(LONGEST_HOLD_MILLIS), fragile);
      case 4 -> new Order(Order.Kind.CANCEL, id, hold, 0, 0, false);
      case 5 -> new Order(Order.Kind.TIDY, id, "", 0, 0, false);
      case 6 -> new Order(Order.Kind.THROW, id, account(), even + 1, 0, false);
      default -> new Order(Order.Kind.TRANSFER, id, account(), even + 1, 0, fragile);
    };
  }

  /** A pledge, or now and then its cancellation. */
  public Order onLease(long lease) {
    Order.Kind kind = random.nextInt(6) == 0 ? Order.Kind.CANCEL : Order.Kind.PLEDGE;
    return new Order(kind, nextId(), "lease " + lease, 2L * random.nextInt(1, 10), lease, false);
  }

  private String nextId() {
    return client + "." + ++made;
  }
}
