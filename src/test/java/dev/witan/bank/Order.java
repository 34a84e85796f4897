package dev.witan.bank;

import dev.witan.api.Codec;

/**
 * A command of the {@link TestBank}. A credit or a release has the id of the order that caused it.
 *
 * @param name of the recipient, or of the hold
 * @param number a hold's delay or a pledge's lease. For a credit or release, when it was due
 * @param fragile whether its credit or release throws at first, so that an operator must retry it
 */
public record Order(Kind kind, String id, String name, long amount, long number, boolean fragile) {
  public enum Kind {
    /** Sends money to another account, in a message. */
    TRANSFER,
    /** Sets money aside until a timer fires. It replaces a hold of the same name. */
    HOLD,
    /** Sets money aside until a lease ends. It replaces a pledge on the same lease. */
    PLEDGE,
    /** Ends a hold or a pledge early. */
    CANCEL,
    /** Deletes the account's receipts, which frees space. */
    TIDY,
    /** Makes a transfer, and then throws. */
    THROW,
    /** The query. */
    BALANCE,
    CREDIT,
    RELEASE
  }

  public static final Order BALANCE = new Order(Kind.BALANCE, "", "", 0, 0, false);

  static final Codec<Order> CODEC = Codec.STRING.map(Order::parse, Order::text);

  Order followUp(Kind next, long dueMillis) {
    return new Order(next, id, name, amount, dueMillis, fragile);
  }

  String text() {
    return kind + "," + id + "," + name + "," + amount + "," + number + "," + fragile;
  }

  static Order parse(String text) {
    String[] parts = text.split(",", -1);
    return new Order(
        Kind.valueOf(parts[0]),
        parts[1],
        parts[2],
        Long.parseLong(parts[3]),
        Long.parseLong(parts[4]),
        Boolean.parseBoolean(parts[5]));
  }
}
