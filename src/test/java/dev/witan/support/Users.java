package dev.witan.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import at.favre.lib.crypto.bcrypt.BCrypt;
import com.google.common.collect.Streams;
import com.google.protobuf.ByteString;
import dev.witan.member.local.LocalMember;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AuthRoleGrantPermissionRequest;
import dev.witan.wire.etcd.AuthUserGrantRoleRequest;
import dev.witan.wire.etcd.AuthUserRevokeRoleRequest;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.UserRecord;
import java.util.List;
import java.util.stream.Stream;

/** Commands that make users and roles. They name no caller, so a member takes them as its own. */
public final class Users {
  private Users() {}

  /** Turns auth on, with root and with "app", whose role of that name has all under "app/". */
  public static List<Command> rootAndApp() {
    return Streams.concat(
            Stream.of(add("root"), grantRole("root", "root")),
            confined("app", "app/").stream(),
            Stream.of(enable(true)))
        .toList();
  }

  /** A user and a role of one name. The prefix must end in a slash. */
  public static List<Command> confined(String name, String prefix) {
    return List.of(
        add(name),
        addRole(name),
        grant(name, Permission.Type.READWRITE, prefix, prefix.replaceFirst("/$", "0")),
        grantRole(name, name));
  }

  public static String passwordOf(String user) {
    return "password-of-" + user;
  }

  public static Command add(String user) {
    return command(AccessChange.newBuilder().setAddUser(record(user)));
  }

  /** Sets the same password again, which voids tokens all the same. */
  public static Command changePassword(String user) {
    return command(AccessChange.newBuilder().setChangePassword(record(user)));
  }

  public static Command delete(String user) {
    return command(AccessChange.newBuilder().setDeleteUser(user));
  }

  public static Command addRole(String role) {
    return command(AccessChange.newBuilder().setAddRole(role));
  }

  public static Command grantRole(String user, String role) {
    return command(
        AccessChange.newBuilder()
            .setGrantRole(AuthUserGrantRoleRequest.newBuilder().setUser(user).setRole(role)));
  }

  public static Command revokeRole(String user, String role) {
    return command(
        AccessChange.newBuilder()
            .setRevokeRole(AuthUserRevokeRoleRequest.newBuilder().setName(user).setRole(role)));
  }

  /** Text stands for its Latin-1 bytes. */
  public static Command grant(String role, Permission.Type type, String key, String end) {
    var permission =
        Permission.newBuilder()
            .setPermType(type)
            .setKey(ByteString.copyFrom(key, ISO_8859_1))
            .setRangeEnd(ByteString.copyFrom(end, ISO_8859_1));
    return command(
        AccessChange.newBuilder()
            .setGrantPermission(
                AuthRoleGrantPermissionRequest.newBuilder().setName(role).setPerm(permission)));
  }

  public static Command enable(boolean on) {
    return command(AccessChange.newBuilder().setEnabled(on));
  }

  public static void apply(LocalMember member, Command... commands) {
    apply(member, List.of(commands));
  }

  public static void apply(LocalMember member, List<Command> commands) {
    commands.forEach(command -> Waits.ok(member.write(command, Waits.PATIENCE)));
  }

  public static String login(Rpc rpc, String user) {
    var request = AuthenticateRequest.newBuilder().setName(user).setPassword(passwordOf(user));
    return ((AuthenticateResponse) rpc.call(request.build()).orThrow()).getToken();
  }

  /** A caller as a certificate would name it. */
  public static Caller caller(String user) {
    return Caller.newBuilder().setUser(user).build();
  }

  /** "ok", or the error's message. */
  public static String outcome(Result<?> result) {
    return result.fold(answer -> "ok", RpcError::message);
  }

  private static UserRecord.Builder record(String user) {
    return UserRecord.newBuilder()
        .setName(user)
        .setBcryptHash(
            ByteString.copyFrom(BCrypt.withDefaults().hash(4, passwordOf(user).getBytes(UTF_8))));
  }

  private static Command command(AccessChange.Builder change) {
    return Command.newBuilder().setAccess(change).build();
  }
}
