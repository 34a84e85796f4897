package dev.witan.edge.http;

import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.Limits;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The connections on the ports of one flag, and what they may hold between them. Past the limit a
 * few more are let in, for probes alone, so that a full member is not taken for a dead one.
 */
public final class ConnectionLimits {
  public static final int MAX_PROBES = 256;

  public final Budget calls;
  public final Budget unread;

  final int limit;
  final int watchersEach;

  /** The oldest first. */
  private final Set<ClientConnection> probes = new LinkedHashSet<>();

  private int connections;

  public ConnectionLimits(Limits limits) {
    calls = new Budget(limits.callBytes());
    unread = new Budget(limits.unreadBytes());
    limit = limits.connections();
    watchersEach = limits.watchersPerConnection();
  }

  synchronized boolean tryEnter() {
    if (connections >= limit) return false;
    connections++;
    return true;
  }

  /** A probe is over in moments, so the oldest is the least likely to be one. */
  synchronized void enterForProbe(ClientConnection connection) {
    probes.add(connection);
    if (probes.size() <= MAX_PROBES) return;
    ClientConnection oldest = probes.iterator().next();
    probes.remove(oldest);
    oldest.reset();
  }

  synchronized void leave(ClientConnection connection) {
    if (connection.isForProbesOnly()) probes.remove(connection);
    else connections--;
  }

  public synchronized double usedRatio() {
    return (double) connections / limit;
  }
}
