package dev.witan.store.auth;

import dev.witan.store.index.KeySet;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.store.RoleRecord;
import dev.witan.wire.store.UserRecord;

/** What one user's roles add up to. The sets are never changed once it is made. */
public record Grants(UserRecord user, boolean root, KeySet readable, KeySet writable) {
  static final Grants ALL =
      new Grants(UserRecord.getDefaultInstance(), true, new KeySet(), new KeySet());

  static Grants of(UserRecord user, SortedTree<String, RoleRecord> roles) {
    var readable = new KeySet();
    var writable = new KeySet();
    for (String name : user.getRolesList()) {
      RoleRecord role = roles.get(name);
      if (role == null) continue;
      for (Permission permission : role.getPermissionsList()) {
        if (permission.getPermType() != Permission.Type.WRITE)
          readable.add(permission.getKey(), permission.getRangeEnd());
        if (permission.getPermType() != Permission.Type.READ)
          writable.add(permission.getKey(), permission.getRangeEnd());
      }
    }
    return new Grants(user, user.getRolesList().contains(Access.ROOT), readable, writable);
  }
}
