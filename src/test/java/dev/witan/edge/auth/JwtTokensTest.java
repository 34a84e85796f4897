package dev.witan.edge.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.nimbusds.jose.util.Base64URL;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import dev.witan.api.Settings;
import dev.witan.store.auth.Access;
import dev.witan.support.Authority;
import dev.witan.support.Mangler;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.tls.TlsException;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JwtTokensTest extends AuthFixture {
  private static final Caller APP = Users.caller("app").toBuilder().setRevision(3).build();
  private static final Access ACCESS = Stores.inMemory().view().access();

  @TempDir static Path keys;

  @BeforeAll
  static void writeKeys() throws Exception {
    for (String name : List.of("RSA", "EC", "EC-other")) {
      var generator = KeyPairGenerator.getInstance(name.replace("-other", ""));
      generator.initialize(name.equals("RSA") ? 2048 : 256);
      KeyPair pair = generator.generateKeyPair();
      Files.writeString(keys.resolve(name), new Authority.Issued(List.of(), pair).keyPem());
      Files.writeString(keys.resolve(name + ".pub"), Authority.pem(List.of(pair.getPublic())));
    }
    Files.writeString(keys.resolve("shared"), "s".repeat(64));
    Files.writeString(keys.resolve("short"), "s");
  }

  @Test
  void eachMethodGivesATokenThatLastsItsTimeUsedOrNot() throws Exception {
    for (String options :
        List.of(
            "RS256,priv-key=@RSA",
            "PS384,priv-key=@RSA,pub-key=@RSA.pub",
            "ES256,priv-key=@EC",
            "HS512,priv-key=@shared")) {
      String token = jwt(options + ",ttl=1m").issue(APP, ACCESS).orThrow();
      Tokens anotherMember = jwt(options);
      assertThat(SignedJWT.parse(token).getJWTClaimsSet().getClaims())
          .containsOnlyKeys("username", "revision", "exp");

      now = now.plusSeconds(59);
      assertThat(anotherMember.verify(token, ACCESS)).as(options).contains(APP);
      now = now.plusSeconds(1);
      assertThat(anotherMember.verify(token, ACCESS)).as(options).isEmpty();
    }
  }

  @Test
  void withOnlyThePublicKeyAMemberVerifiesAndCannotSign() throws Exception {
    Tokens verifier = jwt("ES256,pub-key=@EC.pub");

    assertThat(verifier.verify(jwt("ES256,priv-key=@EC").issue(APP, ACCESS).orThrow(), ACCESS))
        .contains(APP);
    assertThat(Users.outcome(verifier.issue(APP, ACCESS))).contains("add priv-key");
  }

  @Test
  void anotherKeyMethodOrSpellingIsRefused() throws Exception {
    Tokens verifier = jwt("ES256,priv-key=@EC");
    String good = verifier.issue(APP, ACCESS).orThrow();
    SignedJWT parsed = SignedJWT.parse(good);

    assertThat(
            List.of(
                jwt("ES256,priv-key=@EC-other").issue(APP, ACCESS).orThrow(),
                jwt("HS256,priv-key=@EC.pub").issue(APP, ACCESS).orThrow(),
                new PlainJWT(parsed.getJWTClaimsSet()).serialize(),
                verifier.issue(Users.caller("app"), ACCESS).orThrow(),
                good + "!!!!",
                Base64URL.encode("{\"alg\":\"ES256\",\"a\":" + "[".repeat(10_000)) + ".e30.AA",
                "..",
                ""))
        .allSatisfy(token -> assertThat(verifier.verify(token, ACCESS)).isEmpty());
    assertThat(
            jwt("RS256,priv-key=@RSA")
                .verify(jwt("PS256,priv-key=@RSA").issue(APP, ACCESS).orThrow(), ACCESS))
        .isEmpty();
  }

  @Test
  void aKeyThatCannotServeStopsTheStart() {
    for (String options :
        List.of(
            "RS256,priv-key=@EC",
            "ES256,priv-key=@RSA",
            "ES384,priv-key=@EC",
            "ES384,pub-key=@EC.pub",
            "RS256,pub-key=@EC.pub",
            "HS256,priv-key=@short",
            "ES256,priv-key=@EC,pub-key=@EC-other.pub",
            "ES256,priv-key=@missing")) {
      assertThatThrownBy(() -> jwt(options), options)
          .isInstanceOf(TlsException.class)
          .hasMessageContaining("--auth-token");
    }
  }

  @Test
  void anyChangeMakesATokenTooOldForKeysAndANewPasswordVoidsIt() throws Exception {
    tokens = jwt("HS256,priv-key=@shared");
    reopen(settings());
    String token = enable();
    assertThat(read(token)).isEqualTo("ok");

    Users.apply(member, Users.addRole("unrelated"));

    assertThat(read(token)).isEqualTo("etcdserver: revision of auth store is old");
    var watch =
        WatchRequest.newBuilder()
            .setCreateRequest(WatchCreateRequest.newBuilder().setKey(bytes("app/a")));
    assertThat(
            ((WatchResponse) rpc.call(watch.build(), "token", token).orThrow()).getCancelReason())
        .isEqualTo(
            "rpc error: code = InvalidArgument desc = etcdserver: revision of auth store is old");
    assertThat(status(token)).isEqualTo("ok");
    assertThat(read(Users.login(rpc, "app"))).isEqualTo("ok");
    Users.apply(member, Users.changePassword("app"));
    assertThat(status(token)).isEqualTo(INVALID);

    // Here no key is replaced, so only the revision tells the old token from a new one.
    token = Users.login(rpc, "app");
    Users.apply(member, Users.enable(false), Users.enable(true));
    assertThat(status(token)).isEqualTo(INVALID);
  }

  @Test
  void aMangledTokenNamesNobodyElse() throws Exception {
    Tokens jwts = jwt("HS512,priv-key=@shared");
    Mangler.feed(
        2000,
        List.of(jwts.issue(APP, ACCESS).orThrow().getBytes(UTF_8)),
        text ->
            assertThat(jwts.verify(new String(text, UTF_8), ACCESS))
                .isIn(Optional.empty(), Optional.of(APP)));
  }

  private String status(String token) {
    return Users.outcome(rpc.call(StatusRequest.getDefaultInstance(), "token", token));
  }

  private Tokens jwt(String options) throws TlsException {
    return Tokens.of(
        Settings.defaults()
            .with("auth-token", "jwt,sign-method=" + options.replace("@", keys + "/"))
            .security(),
        () -> now);
  }
}
