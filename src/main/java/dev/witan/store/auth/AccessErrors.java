package dev.witan.store.auth;

import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import io.grpc.Status.Code;

/** Why a caller, or a change of users and roles, is refused. */
public final class AccessErrors {
  public static final RpcError PERMISSION_DENIED =
      RpcError.etcd(Code.PERMISSION_DENIED, "permission denied");

  /** Also how clients learn that they must authenticate. */
  public static final RpcError USER_EMPTY =
      invalid("user name is empty").because(Reason.LOGIN_NEEDED);

  public static final RpcError INVALID_TOKEN =
      RpcError.etcd(Code.UNAUTHENTICATED, "invalid auth token");
  public static final RpcError OLD_REVISION =
      invalid("revision of auth store is old").because(Reason.STALE_TOKEN);
  public static final RpcError NOT_ENABLED =
      precondition("authentication is not enabled").because(Reason.AUTH_OFF);
  public static final RpcError WRONG_PASSWORD =
      invalid("authentication failed, invalid user ID or password").because(Reason.WRONG_PASSWORD);
  public static final RpcError NO_PASSWORD_USER =
      new RpcError(
              Code.UNKNOWN, "auth: authentication failed, password was given for no password user")
          .because(Reason.WRONG_PASSWORD);

  static final RpcError NO_ROOT_USER = precondition("root user does not exist");
  static final RpcError NO_ROOT_ROLE = precondition("root user does not have root role");
  static final RpcError USER_EXISTS = precondition("user name already exists");
  static final RpcError USER_NOT_FOUND = precondition("user name not found");
  static final RpcError ROLE_EXISTS = precondition("role name already exists");
  static final RpcError ROLE_NOT_FOUND = precondition("role name not found");
  static final RpcError ROLE_EMPTY = invalid("role name is empty");
  static final RpcError ROLE_NOT_GRANTED = precondition("role is not granted to the user");
  static final RpcError PERMISSION_NOT_GIVEN = invalid("permission not given");
  static final RpcError PERMISSION_NOT_GRANTED =
      precondition("permission is not granted to the role");
  static final RpcError INVALID_MANAGEMENT = invalid("invalid auth management");

  private AccessErrors() {}

  private static RpcError invalid(String message) {
    return RpcError.etcd(Code.INVALID_ARGUMENT, message);
  }

  private static RpcError precondition(String message) {
    return RpcError.etcd(Code.FAILED_PRECONDITION, message);
  }
}
