package dev.witan.edge;

import com.google.protobuf.Message;
import dev.witan.store.Rights;
import java.util.function.BiPredicate;

/** Who may make one kind of call, once auth is on. */
record Rule(Kind kind, BiPredicate<Rights, Message> need) {
  enum Kind {
    /** Anyone, whatever token it sends. The call gets no way to the store. */
    OPEN,
    /** A user with the rights needed. */
    GUARDED,
    /** The same, and as in etcd a JWT must be newer than every change of users and roles. */
    KEYS,
    /** Like KEYS, but the stream survives: its handler refuses each watch by itself. */
    PER_WATCH
  }

  static final Rule OPEN = new Rule(Kind.OPEN, (rights, request) -> false);
  static final Rule ANY_USER = new Rule(Kind.GUARDED, (rights, request) -> true);
  static final Rule ROOT = new Rule(Kind.GUARDED, (rights, request) -> rights.isRoot());
}
