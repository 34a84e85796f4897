package dev.witan.edge.method;

import com.google.protobuf.Message;
import dev.witan.store.auth.Rights;
import java.util.function.BiPredicate;

/** Who may make one kind of call, once auth is on. */
public record AccessRule(Kind kind, BiPredicate<Rights, Message> need) {
  public enum Kind {
    /** Anyone, whatever token it sends. The call gets no way to the store. */
    OPEN,
    /** A user with the rights needed. */
    GUARDED,
    /** The same, and as in etcd a JWT must be newer than every change of users and roles. */
    KEYS,
    /** Like KEYS, but the stream survives: its handler refuses each watch by itself. */
    PER_WATCH
  }

  public static final AccessRule OPEN = new AccessRule(Kind.OPEN, (rights, request) -> false);
  public static final AccessRule ANY_USER = new AccessRule(Kind.GUARDED, (rights, request) -> true);
  public static final AccessRule ROOT =
      new AccessRule(Kind.GUARDED, (rights, request) -> rights.isRoot());
}
