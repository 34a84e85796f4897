package dev.witan.edge;

/** The connections on the ports of one flag, and what they may hold between them. */
final class Crowd {
  final Budget calls;
  final Budget unread;
  private final Budget connections;

  Crowd(Limits limits) {
    calls = new Budget(limits.callBytes());
    unread = new Budget(limits.unreadBytes());
    connections = new Budget(limits.connections());
  }

  boolean tryEnter() {
    return connections.tryTake(1, connections.limit);
  }

  void leave() {
    connections.giveBack(1);
  }

  /** Whether the budget is spent, and a connection that holds this much is among those to blame. */
  boolean isOverShare(Budget budget, long held) {
    return budget.used() > budget.limit && held * connections.used() > budget.limit;
  }

  Budget connections() {
    return connections;
  }
}
