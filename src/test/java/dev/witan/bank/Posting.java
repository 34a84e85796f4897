package dev.witan.bank;

import dev.witan.api.Codec;

/**
 * What an account publishes each time that its handler runs.
 *
 * @param cause the handler's {@code Cause}, as text
 * @param balance after the order
 */
public record Posting(Order order, String cause, long balance, int version) {
  public static final Codec<Posting> CODEC = Codec.STRING.map(Posting::parse, Posting::text);

  private String text() {
    return order.text() + ";" + cause + ";" + balance + ";" + version;
  }

  private static Posting parse(String text) {
    String[] parts = text.split(";", -1);
    return new Posting(
        Order.parse(parts[0]), parts[1], Long.parseLong(parts[2]), Integer.parseInt(parts[3]));
  }
}
