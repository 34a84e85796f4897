package dev.witan.edge.http;

/** One version of HTTP, on one connection. Only the connection's loop calls it. */
public interface HttpProtocol {
  /** Takes no more calls, and ends the connection once those under way are answered. */
  void drain();

  /** The last call. */
  void closed();

  /** One of its requests found no room. */
  default void refusedForRoom() {}
}
