package dev.witan.edge.auth;

import dev.witan.api.Settings;
import dev.witan.edge.EdgeFixture;
import dev.witan.support.Users;
import dev.witan.wire.etcd.RangeRequest;
import java.time.Duration;
import java.time.Instant;

/** An edge whose tokens go by a clock that the test moves. */
public abstract class AuthFixture extends EdgeFixture {
  static final Duration TTL = Duration.ofMinutes(5);
  static final String DENIED = "etcdserver: permission denied";
  public static final String INVALID = "etcdserver: invalid auth token";
  public static final String ANONYMOUS = "etcdserver: user name is empty";

  volatile Instant now = Instant.parse("2030-01-01T00:00:00Z");

  public AuthFixture() {
    tokens = new SimpleTokens(TTL, () -> now);
  }

  @Override
  public Settings settings() {
    return super.settings().with("bcrypt-cost", 4);
  }

  /** Turns auth on, and returns the token of "app". */
  public String enable() {
    Users.apply(member, Users.rootAndApp());
    return Users.login(rpc, "app");
  }

  /** How a read that "app" may make ends. */
  String read(String token) {
    return Users.outcome(
        rpc.call(
            RangeRequest.newBuilder().setKey(bytes("app/a")).setSerializable(true).build(),
            "token",
            token));
  }
}
