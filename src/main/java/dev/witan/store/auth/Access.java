package dev.witan.store.auth;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.store.AccessState;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.RoleRecord;
import dev.witan.wire.store.UserRecord;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The users and roles, and whether they are in force. Immutable. */
public final class Access {
  /** The role that permits everything, and the user that must hold it. */
  public static final String ROOT = "root";

  public static final Caller MEMBER = Caller.newBuilder().setMember(true).build();
  public static final Access NONE = of(AccessState.newBuilder().setRevision(1).build());

  private static final Permission EVERYTHING =
      Permission.newBuilder()
          .setPermType(Permission.Type.READWRITE)
          .setKey(KeyRange.OPEN_END)
          .setRangeEnd(KeyRange.OPEN_END)
          .build();

  /** Without its users and roles. */
  final AccessState switches;

  final SortedTree<String, UserRecord> users;
  final SortedTree<String, RoleRecord> roles;
  private final Map<String, Grants> grantsByUser = new ConcurrentHashMap<>();

  Access(
      AccessState switches,
      SortedTree<String, UserRecord> users,
      SortedTree<String, RoleRecord> roles) {
    this.switches = switches;
    this.users = users;
    this.roles = roles;
  }

  public static Access of(AccessState saved) {
    SortedTree<String, UserRecord> users = SortedTree.empty(String::compareTo);
    SortedTree<String, RoleRecord> roles = SortedTree.empty(String::compareTo);
    for (UserRecord user : saved.getUsersList()) users = users.with(user.getName(), user);
    for (RoleRecord role : saved.getRolesList()) roles = roles.with(role.getName(), role);
    return new Access(saved.toBuilder().clearUsers().clearRoles().build(), users, roles);
  }

  public AccessState saved() {
    return switches.toBuilder().addAllUsers(users.values()).addAllRoles(roles.values()).build();
  }

  public Access withTokenKey(ByteString key) {
    return new Access(switches.toBuilder().setTokenKey(key).build(), users, roles);
  }

  public boolean isEnabled() {
    return switches.getEnabled();
  }

  /** Rises with each change of a user or role, and when auth is turned off. */
  public long revision() {
    return switches.getRevision();
  }

  /** Empty until a member needs one. */
  public ByteString tokenKey() {
    return switches.getTokenKey();
  }

  public Result<UserRecord> user(String name) {
    UserRecord user = users.get(name);
    return user == null ? Result.failed(AccessErrors.USER_NOT_FOUND) : Result.ok(user);
  }

  Result<RoleRecord> role(String name) {
    RoleRecord role = roles.get(name);
    return role == null ? Result.failed(AccessErrors.ROLE_NOT_FOUND) : Result.ok(role);
  }

  public Result<List<Permission>> permissionsOf(String role) {
    return role(role)
        .map(found -> role.equals(ROOT) ? List.of(EVERYTHING) : found.getPermissionsList());
  }

  public List<String> userNames() {
    return Lists.transform(users.values(), UserRecord::getName);
  }

  public List<String> roleNames() {
    return Lists.transform(roles.values(), RoleRecord::getName);
  }

  public Result<Grants> grantsOf(Caller caller) {
    if (!isEnabled() || caller.getMember()) return Result.ok(Grants.ALL);
    if (caller.getUser().isEmpty()) return Result.failed(AccessErrors.USER_EMPTY);
    UserRecord user = users.get(caller.getUser());
    boolean byToken = caller.getRevision() != 0;
    if (user == null)
      return Result.failed(byToken ? AccessErrors.INVALID_TOKEN : AccessErrors.PERMISSION_DENIED);
    boolean valid =
        caller.getRevision() >= Math.max(user.getPasswordRevision(), switches.getDisabledRevision())
            && caller.getRevision() <= revision();
    if (byToken && !valid) return Result.failed(AccessErrors.INVALID_TOKEN);
    return Result.ok(grantsByUser.computeIfAbsent(user.getName(), name -> Grants.of(user, roles)));
  }
}
