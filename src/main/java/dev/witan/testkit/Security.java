package dev.witan.testkit;

import at.favre.lib.crypto.bcrypt.BCrypt;
import com.google.common.base.Suppliers;
import com.google.protobuf.ByteString;
import dev.witan.api.ClientSettings;
import dev.witan.api.Keys;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AuthRoleGrantPermissionRequest;
import dev.witan.wire.etcd.AuthUserGrantRoleRequest;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.UserRecord;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Turns the builder's shortcuts for TLS and auth into the members' and the clients' settings. */
final class Security {
  enum Auth {
    OFF,
    SIMPLE,
    JWT
  }

  static final String ROOT = "root";
  static final String ROOT_PASSWORD = "root-password";

  // A side without a kind of certificate has no TLS.
  private final Optional<CertificateKind> clientTls;
  private final Optional<CertificateKind> peerTls;
  private final Auth auth;
  private final Path directory;
  private final Supplier<TestAuthority> authority;
  private final Supplier<TestAuthority.Issued> clientCertificate;

  Security(ClusterPlan plan, Path directory) {
    clientTls = plan.clientTls;
    peerTls = plan.peerTls;
    auth = plan.auth;
    this.directory = directory;
    authority = Suppliers.memoize(() -> new TestAuthority(directory));
    clientCertificate =
        Suppliers.memoize(() -> authority().issue("client", CertificateKind.CLIENT_ONLY));
  }

  TestAuthority authority() {
    return authority.get();
  }

  Map<String, Object> memberSettings() {
    var settings = new HashMap<String, Object>();
    clientTls.ifPresent(kind -> addTls(settings, "", kind));
    peerTls.ifPresent(kind -> addTls(settings, "peer-", kind));
    if (peerTls.equals(Optional.of(CertificateKind.SERVER_ONLY)))
      addCertificate(settings, "peer-client-", CertificateKind.CLIENT_ONLY);
    if (auth == Auth.JWT) {
      Path key = directory.resolve("jwt.key");
      Certificates.write(key, Certificates.keyPem(Certificates.newKeys()));
      settings.put("auth-token", "jwt,sign-method=ES256,priv-key=" + key);
    }
    return settings;
  }

  ClientSettings withAccess(ClientSettings plain) {
    ClientSettings settings = auth == Auth.OFF ? plain : plain.withCredentials(ROOT, ROOT_PASSWORD);
    if (clientTls.isEmpty()) return settings;
    TestAuthority.Issued own = clientCertificate.get();
    return settings
        .withTrustedCa(authority().certificate())
        .withCertificate(own.certificate(), own.key());
  }

  /** Turns auth on, if it is wanted. */
  void turnOn(ClusterObserver observer) {
    AccessChange enable = AccessChange.newBuilder().setEnabled(true).build();
    apply(
        auth == Auth.OFF ? List.of() : List.of(user(ROOT, ROOT_PASSWORD), role(ROOT), enable),
        observer);
  }

  /** Returns once every member that the leader reaches has applied them. */
  static void apply(List<AccessChange> changes, ClusterObserver observer) {
    TestMember leader = observer.awaitLeader();
    for (AccessChange change : changes) {
      Command command = Command.newBuilder().setAccess(change).build();
      var written = leader.server().member().write(command, observer.patience());
      if (leader.await("a change of users", written) instanceof Result.Failed<?> failed)
        throw observer.failure("A change of users failed: %s.".formatted(failed.error().message()));
    }
    long index = leader.progress().index();
    observer.awaitTrue(
        "the members to catch up",
        () -> observer.reachedBy(leader).allMatch(member -> member.progress().index() >= index));
  }

  /** A user with a role of its own name. */
  static List<AccessChange> confined(String user, String password, Keys keys) {
    var permission =
        Permission.newBuilder()
            .setPermType(Permission.Type.READWRITE)
            .setKey(ByteString.copyFrom(keys.first().toArray()))
            .setRangeEnd(ByteString.copyFrom(keys.end().toArray()));
    return List.of(
        user(user, password),
        AccessChange.newBuilder().setAddRole(user).build(),
        AccessChange.newBuilder()
            .setGrantPermission(
                AuthRoleGrantPermissionRequest.newBuilder().setName(user).setPerm(permission))
            .build(),
        role(user));
  }

  private static AccessChange user(String name, String password) {
    byte[] hash = BCrypt.withDefaults().hash(BCrypt.MIN_COST, password.toCharArray());
    return AccessChange.newBuilder()
        .setAddUser(UserRecord.newBuilder().setName(name).setBcryptHash(ByteString.copyFrom(hash)))
        .build();
  }

  private static AccessChange role(String user) {
    return AccessChange.newBuilder()
        .setGrantRole(AuthUserGrantRoleRequest.newBuilder().setUser(user).setRole(user))
        .build();
  }

  private void addTls(Map<String, Object> settings, String prefix, CertificateKind kind) {
    addCertificate(settings, prefix, kind);
    settings.put(prefix + "trusted-ca-file", authority().certificate());
  }

  private void addCertificate(Map<String, Object> settings, String prefix, CertificateKind kind) {
    TestAuthority.Issued issued = authority().issue("member", kind);
    settings.put(prefix + "cert-file", issued.certificate());
    settings.put(prefix + "key-file", issued.key());
  }
}
