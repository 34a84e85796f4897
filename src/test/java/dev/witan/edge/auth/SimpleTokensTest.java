package dev.witan.edge.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.store.auth.Access;
import dev.witan.support.Mangler;
import dev.witan.support.Users;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.store.Caller;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class SimpleTokensTest extends AuthFixture {
  @Test
  void aTokenLivesWhileItIsUsedAndOutlivesAChangeOfPermissions() {
    String token = enable();
    Users.apply(member, Users.addRole("more"), Users.grantRole("app", "more"));
    for (int i = 0; i < 3; i++) {
      now = now.plus(TTL).minusSeconds(1);
      assertThat(read(token)).isEqualTo("ok");
    }

    now = now.plus(TTL);

    assertThat(read(token)).isEqualTo(INVALID);
    assertThat(read(token)).isEqualTo(INVALID);
  }

  @Test
  void aTokenWithAnyBitChangedOrFromAnotherClusterIsInvalid() {
    byte[] token = Base64.getUrlDecoder().decode(enable());
    Access access = member.localView().access();
    Base64.Encoder text = Base64.getUrlEncoder().withoutPadding();
    assertThat(tokens.verify(text.encodeToString(token), access)).isPresent();

    for (int bit = 0; bit < 8 * token.length; bit++) {
      byte[] changed = token.clone();
      changed[bit / 8] ^= (byte) (1 << (bit % 8));
      assertThat(tokens.verify(text.encodeToString(changed), access)).isEmpty();
      assertThat(tokens.verify(text.encodeToString(Arrays.copyOf(token, bit / 8)), access))
          .isEmpty();
    }
    assertThat(
            tokens.verify(
                text.encodeToString(token), member.localView().withoutTokenKey().access()))
        .isEmpty();
    assertThat(read("not base64!")).isEqualTo(INVALID);
  }

  @Test
  void aTokenThatRenewedALeaseAtAnotherMemberRenewsItHereAndDoesNothingElse() {
    String holder = enable();
    String other = Users.login(rpc, "app");
    rpc.call(LeaseGrantRequest.newBuilder().setID(1).setTTL(60).build(), "token", other).orThrow();
    rpc.call(LeaseGrantRequest.newBuilder().setID(2).setTTL(60).build(), "token", other).orThrow();
    assertThat(renew(1, holder)).isEqualTo("ok");

    now = now.plus(TTL);

    assertThat(renew(1, holder)).isEqualTo("ok");
    assertThat(renew(1, other)).isEqualTo(INVALID);
    assertThat(renew(2, holder)).isEqualTo(INVALID);
    assertThat(renew(2, other)).isEqualTo("ok");
    assertThat(read(holder)).isEqualTo(INVALID);
    Users.apply(member, Users.changePassword("app"));
    assertThat(renew(1, holder)).isEqualTo(INVALID);
  }

  @Test
  void aTokenIsReadFromEachPlaceThatClientsPutIt() throws Exception {
    String token = enable();
    var messages = new LinkedBlockingQueue<String>();

    assertThat(
            json()
                .post("/v3/maintenance/status", "{}", "Authorization", "Bearer " + token)
                .status())
        .isEqualTo(200);
    assertThat(
            json().post("/v3beta/maintenance/status", "{}", "Grpc-Metadata-Token", token).status())
        .isEqualTo(200);
    assertThat(json().post("/v3beta/maintenance/status", "{}", "Authorization", "x").status())
        .isEqualTo(401);
    json().socket("/v3/maintenance/status", "{}", messages, "Authorization", token);
    assertThat(messages.poll(20, SECONDS)).startsWith("{\"result\"");
    json().socket("/v3/maintenance/status", "{}", messages);
    assertThat(messages.poll(20, SECONDS)).contains(ANONYMOUS);
  }

  @Test
  void withAuthOffATokenIsIgnored() {
    assertThat(read("anything")).isEqualTo("ok");
  }

  private String renew(long lease, String token) {
    return Users.outcome(
        rpc.call(LeaseKeepAliveRequest.newBuilder().setID(lease).build(), "token", token));
  }

  @Test
  void aMangledTokenNamesNobodyElse() {
    String token = enable();
    Access access = member.localView().access();
    Optional<Caller> owner = tokens.verify(token, access);
    Mangler.feed(
        2000,
        List.of(token.getBytes(UTF_8)),
        text ->
            assertThat(tokens.verify(new String(text, UTF_8), access))
                .isIn(Optional.empty(), owner));
  }
}
