package dev.witan.store.auth;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AuthRoleGrantPermissionRequest;
import dev.witan.wire.etcd.AuthRoleRevokePermissionRequest;
import dev.witan.wire.etcd.AuthUserGrantRoleRequest;
import dev.witan.wire.etcd.AuthUserRevokeRoleRequest;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.AccessState;
import dev.witan.wire.store.RoleRecord;
import dev.witan.wire.store.UserRecord;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Applies one change to the users and roles. A refusal changes nothing. */
public record AccessChanges(Access before) {
  private static final Comparator<Permission> BY_KEY =
      Comparator.comparing(Permission::getKey, ByteString.unsignedLexicographicalComparator());

  public Result<Access> apply(AccessChange change) {
    return switch (change.getChangeCase()) {
      case ENABLED -> change.getEnabled() ? enable() : Result.ok(disable());
      case ADD_USER -> addUser(change.getAddUser());
      case DELETE_USER -> deleteUser(change.getDeleteUser());
      case CHANGE_PASSWORD -> changePassword(change.getChangePassword());
      case GRANT_ROLE -> grantRole(change.getGrantRole());
      case REVOKE_ROLE -> revokeRole(change.getRevokeRole());
      case ADD_ROLE -> addRole(change.getAddRole());
      case DELETE_ROLE -> deleteRole(change.getDeleteRole());
      case GRANT_PERMISSION -> grantPermission(change.getGrantPermission());
      case REVOKE_PERMISSION -> revokePermission(change.getRevokePermission());
      case TOKEN_KEY ->
          Result.ok(
              before.isEnabled() && before.tokenKey().isEmpty()
                  ? before.withTokenKey(change.getTokenKey())
                  : before);
      case CHANGE_NOT_SET -> throw new IllegalArgumentException("A change of no known kind");
    };
  }

  private Result<Access> enable() {
    UserRecord root = before.users.get(Access.ROOT);
    if (root == null) return Result.failed(AccessErrors.NO_ROOT_USER);
    if (!root.getRolesList().contains(Access.ROOT)) return Result.failed(AccessErrors.NO_ROOT_ROLE);
    return Result.ok(
        new Access(
            before.switches.toBuilder().setEnabled(true).build(), before.users, before.roles));
  }

  private Access disable() {
    if (!before.isEnabled()) return before;
    var off =
        AccessState.newBuilder().setRevision(nextRevision()).setDisabledRevision(nextRevision());
    return new Access(off.build(), before.users, before.roles);
  }

  private Result<Access> addUser(UserRecord user) {
    if (user.getName().isEmpty()) return Result.failed(AccessErrors.USER_EMPTY);
    if (before.users.get(user.getName()) != null) return Result.failed(AccessErrors.USER_EXISTS);
    // Stamped, so that the tokens of an earlier user of this name stay void.
    return Result.ok(with(user.toBuilder().clearRoles().setPasswordRevision(nextRevision())));
  }

  private Result<Access> deleteUser(String name) {
    if (locksRootOut(name)) return Result.failed(AccessErrors.INVALID_MANAGEMENT);
    return before.user(name).map(user -> revised(before.users.without(name), before.roles));
  }

  /** As in etcd, a user made without a password never gets one. */
  private Result<Access> changePassword(UserRecord changed) {
    return before
        .user(changed.getName())
        .map(
            user ->
                with(
                    user.toBuilder()
                        .setBcryptHash(
                            user.getBcryptHash().isEmpty()
                                ? ByteString.EMPTY
                                : changed.getBcryptHash())
                        .setPasswordRevision(nextRevision())));
  }

  private Result<Access> grantRole(AuthUserGrantRoleRequest grant) {
    String role = grant.getRole();
    return before
        .user(grant.getUser())
        .flatMap(
            user -> {
              if (!role.equals(Access.ROOT) && before.roles.get(role) == null)
                return Result.failed(AccessErrors.ROLE_NOT_FOUND);
              var roles = new TreeSet<>(user.getRolesList());
              return Result.ok(
                  roles.add(role)
                      ? with(user.toBuilder().clearRoles().addAllRoles(roles))
                      : before);
            });
  }

  private Result<Access> revokeRole(AuthUserRevokeRoleRequest revoke) {
    if (locksRootOut(revoke.getName()) && locksRootOut(revoke.getRole()))
      return Result.failed(AccessErrors.INVALID_MANAGEMENT);
    return before
        .user(revoke.getName())
        .flatMap(
            user ->
                user.getRolesList().contains(revoke.getRole())
                    ? Result.ok(with(without(user, revoke.getRole())))
                    : Result.failed(AccessErrors.ROLE_NOT_GRANTED));
  }

  private Result<Access> addRole(String name) {
    if (name.isEmpty()) return Result.failed(AccessErrors.ROLE_EMPTY);
    if (before.roles.get(name) != null) return Result.failed(AccessErrors.ROLE_EXISTS);
    return Result.ok(with(name, List.of()));
  }

  private Result<Access> deleteRole(String name) {
    if (locksRootOut(name)) return Result.failed(AccessErrors.INVALID_MANAGEMENT);
    return before
        .role(name)
        .map(
            role -> {
              SortedTree<String, UserRecord> users = before.users;
              for (UserRecord user : before.users.values()) {
                if (user.getRolesList().contains(name))
                  users = users.with(user.getName(), without(user, name).build());
              }
              return revised(users, before.roles.without(name));
            });
  }

  private Result<Access> grantPermission(AuthRoleGrantPermissionRequest grant) {
    if (!grant.hasPerm()) return Result.failed(AccessErrors.PERMISSION_NOT_GIVEN);
    Permission given = grant.getPerm();
    if (given.getKey().isEmpty()
        || KeyRange.of(given.getKey(), given.getRangeEnd()).isEmpty()
        || given.getPermType() == Permission.Type.UNRECOGNIZED)
      return Result.failed(AccessErrors.INVALID_MANAGEMENT);
    return before
        .role(grant.getName())
        .map(
            role ->
                with(
                    role.getName(),
                    Stream.concat(
                            others(role, given.getKey(), given.getRangeEnd()).stream(),
                            Stream.of(given))
                        .sorted(BY_KEY)
                        .toList()));
  }

  private Result<Access> revokePermission(AuthRoleRevokePermissionRequest revoke) {
    return before
        .role(revoke.getRole())
        .flatMap(
            role -> {
              List<Permission> kept = others(role, revoke.getKey(), revoke.getRangeEnd());
              return kept.size() < role.getPermissionsCount()
                  ? Result.ok(with(role.getName(), kept))
                  : Result.failed(AccessErrors.PERMISSION_NOT_GRANTED);
            });
  }

  private boolean locksRootOut(String name) {
    return before.isEnabled() && name.equals(Access.ROOT);
  }

  private static List<Permission> others(RoleRecord role, ByteString key, ByteString rangeEnd) {
    return role.getPermissionsList().stream()
        .filter(held -> !held.getKey().equals(key) || !held.getRangeEnd().equals(rangeEnd))
        .toList();
  }

  private static UserRecord.Builder without(UserRecord user, String role) {
    return user.toBuilder()
        .clearRoles()
        .addAllRoles(Iterables.filter(user.getRolesList(), held -> !held.equals(role)));
  }

  private Access with(UserRecord.Builder user) {
    return revised(before.users.with(user.getName(), user.build()), before.roles);
  }

  private Access with(String role, List<Permission> permissions) {
    return revised(
        before.users,
        before.roles.with(
            role, RoleRecord.newBuilder().setName(role).addAllPermissions(permissions).build()));
  }

  private Access revised(
      SortedTree<String, UserRecord> users, SortedTree<String, RoleRecord> roles) {
    return new Access(
        before.switches.toBuilder().setRevision(nextRevision()).build(), users, roles);
  }

  private long nextRevision() {
    return before.revision() + 1;
  }
}
