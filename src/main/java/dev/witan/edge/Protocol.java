package dev.witan.edge;

import dev.witan.net.Conduit;

/** One version of HTTP, on one connection. */
interface Protocol extends Conduit.Handler {
  /** Takes no more calls, and ends the connection once those under way are answered. */
  void drain();
}
