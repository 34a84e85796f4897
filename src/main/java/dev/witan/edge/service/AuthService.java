package dev.witan.edge.service;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.edge.auth.Logins;
import dev.witan.edge.auth.Passwords;
import dev.witan.edge.auth.Tokens;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.store.auth.Access;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.AuthDisableRequest;
import dev.witan.wire.etcd.AuthDisableResponse;
import dev.witan.wire.etcd.AuthEnableRequest;
import dev.witan.wire.etcd.AuthEnableResponse;
import dev.witan.wire.etcd.AuthRoleAddRequest;
import dev.witan.wire.etcd.AuthRoleAddResponse;
import dev.witan.wire.etcd.AuthRoleDeleteRequest;
import dev.witan.wire.etcd.AuthRoleDeleteResponse;
import dev.witan.wire.etcd.AuthRoleGetRequest;
import dev.witan.wire.etcd.AuthRoleGetResponse;
import dev.witan.wire.etcd.AuthRoleGrantPermissionRequest;
import dev.witan.wire.etcd.AuthRoleGrantPermissionResponse;
import dev.witan.wire.etcd.AuthRoleListRequest;
import dev.witan.wire.etcd.AuthRoleListResponse;
import dev.witan.wire.etcd.AuthRoleRevokePermissionRequest;
import dev.witan.wire.etcd.AuthRoleRevokePermissionResponse;
import dev.witan.wire.etcd.AuthStatusRequest;
import dev.witan.wire.etcd.AuthStatusResponse;
import dev.witan.wire.etcd.AuthUserAddRequest;
import dev.witan.wire.etcd.AuthUserAddResponse;
import dev.witan.wire.etcd.AuthUserChangePasswordRequest;
import dev.witan.wire.etcd.AuthUserChangePasswordResponse;
import dev.witan.wire.etcd.AuthUserDeleteRequest;
import dev.witan.wire.etcd.AuthUserDeleteResponse;
import dev.witan.wire.etcd.AuthUserGetRequest;
import dev.witan.wire.etcd.AuthUserGetResponse;
import dev.witan.wire.etcd.AuthUserGrantRoleRequest;
import dev.witan.wire.etcd.AuthUserGrantRoleResponse;
import dev.witan.wire.etcd.AuthUserListRequest;
import dev.witan.wire.etcd.AuthUserListResponse;
import dev.witan.wire.etcd.AuthUserRevokeRoleRequest;
import dev.witan.wire.etcd.AuthUserRevokeRoleResponse;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.UserRecord;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;

/** etcd's Auth service. */
public final class AuthService {
  private final LocalMember member;
  private final Passwords passwords;
  private final FairExecutor hashing;
  private final Logins logins;

  public AuthService(LocalMember member, Tokens tokens, Passwords passwords, FairExecutor hashing) {
    this.member = member;
    this.passwords = passwords;
    this.hashing = hashing;
    logins = new Logins(member, tokens, passwords, hashing);
  }

  public List<Method<?>> methods() {
    return List.of(
        method("authenticate", AuthenticateRequest.getDefaultInstance(), logins::authenticate)
            .allowing(AccessRule.OPEN)
            .alsoOnLearners(),
        change(
            "enable",
            AuthEnableRequest.getDefaultInstance(),
            AuthEnableResponse.getDefaultInstance(),
            (change, request) -> change.setEnabled(true)),
        change(
            "disable",
            AuthDisableRequest.getDefaultInstance(),
            AuthDisableResponse.getDefaultInstance(),
            (change, request) -> change.setEnabled(false)),
        // As in etcd 3.7, a client may ask whether it has to log in.
        method("status", AuthStatusRequest.getDefaultInstance(), this::status)
            .allowing(AccessRule.OPEN),
        method("user/add", AuthUserAddRequest.getDefaultInstance(), this::addUser),
        method(
            "user/changepw",
            AuthUserChangePasswordRequest.getDefaultInstance(),
            this::changePassword),
        change(
            "user/delete",
            AuthUserDeleteRequest.getDefaultInstance(),
            AuthUserDeleteResponse.getDefaultInstance(),
            (change, request) -> change.setDeleteUser(request.getName())),
        change(
            "user/grant",
            AuthUserGrantRoleRequest.getDefaultInstance(),
            AuthUserGrantRoleResponse.getDefaultInstance(),
            AccessChange.Builder::setGrantRole),
        change(
            "user/revoke",
            AuthUserRevokeRoleRequest.getDefaultInstance(),
            AuthUserRevokeRoleResponse.getDefaultInstance(),
            AccessChange.Builder::setRevokeRole),
        read(
                "user/get",
                AuthUserGetRequest.getDefaultInstance(),
                (access, request) ->
                    access
                        .user(request.getName())
                        .map(
                            user ->
                                AuthUserGetResponse.newBuilder().addAllRoles(user.getRolesList())))
            .guardedBy((rights, request) -> rights.maySeeUser(request.getName())),
        read(
            "user/list",
            AuthUserListRequest.getDefaultInstance(),
            (access, request) ->
                Result.ok(AuthUserListResponse.newBuilder().addAllUsers(access.userNames()))),
        change(
            "role/add",
            AuthRoleAddRequest.getDefaultInstance(),
            AuthRoleAddResponse.getDefaultInstance(),
            (change, request) -> change.setAddRole(request.getName())),
        change(
            "role/delete",
            AuthRoleDeleteRequest.getDefaultInstance(),
            AuthRoleDeleteResponse.getDefaultInstance(),
            (change, request) -> change.setDeleteRole(request.getRole())),
        change(
            "role/grant",
            AuthRoleGrantPermissionRequest.getDefaultInstance(),
            AuthRoleGrantPermissionResponse.getDefaultInstance(),
            AccessChange.Builder::setGrantPermission),
        change(
            "role/revoke",
            AuthRoleRevokePermissionRequest.getDefaultInstance(),
            AuthRoleRevokePermissionResponse.getDefaultInstance(),
            AccessChange.Builder::setRevokePermission),
        read(
                "role/get",
                AuthRoleGetRequest.getDefaultInstance(),
                (access, request) ->
                    access
                        .permissionsOf(request.getRole())
                        .map(AuthRoleGetResponse.newBuilder()::addAllPerm))
            .guardedBy((rights, request) -> rights.maySeeRole(request.getRole())),
        read(
            "role/list",
            AuthRoleListRequest.getDefaultInstance(),
            (access, request) ->
                Result.ok(AuthRoleListResponse.newBuilder().addAllRoles(access.roleNames()))));
  }

  private CompletionStage<Result<Message>> addUser(AuthUserAddRequest request, CallContext call) {
    CompletionStage<Result<ByteString>> hashed =
        request.getOptions().getNoPassword()
            ? Stages.ok(ByteString.EMPTY)
            : hashing.run(
                call, () -> passwords.hash(request.getPassword(), request.getHashedPassword()));
    return Stages.then(
        hashed,
        hash ->
            write(
                AccessChange.newBuilder().setAddUser(user(request.getName(), hash)),
                AuthUserAddResponse.getDefaultInstance(),
                call));
  }

  private CompletionStage<Result<Message>> changePassword(
      AuthUserChangePasswordRequest request, CallContext call) {
    return Stages.then(
        hashing.run(call, () -> passwords.hash(request.getPassword(), request.getHashedPassword())),
        hash ->
            write(
                AccessChange.newBuilder().setChangePassword(user(request.getName(), hash)),
                AuthUserChangePasswordResponse.getDefaultInstance(),
                call));
  }

  private static UserRecord.Builder user(String name, ByteString hash) {
    return UserRecord.newBuilder().setName(name).setBcryptHash(hash);
  }

  private <Q extends Message> Method<Q> change(
      String route,
      Q prototype,
      Message response,
      BiFunction<AccessChange.Builder, Q, AccessChange.Builder> change) {
    return method(
        route,
        prototype,
        (request, call) -> write(change.apply(AccessChange.newBuilder(), request), response, call));
  }

  private <Q extends Message> Method<Q> read(
      String route, Q prototype, BiFunction<Access, Q, Result<? extends Message.Builder>> answer) {
    return method(
        route,
        prototype,
        (request, call) ->
            Stages.then(
                call.permit().linearizableView(call.timeLeft()),
                view ->
                    completedFuture(
                        answer
                            .apply(view.access(), request)
                            .map(response -> withHeader(response, view.revision())))));
  }

  private CompletionStage<Result<Message>> status(AuthStatusRequest request, CallContext call) {
    return Stages.map(
        member.linearizableView(call.timeLeft()),
        view ->
            withHeader(
                AuthStatusResponse.newBuilder()
                    .setEnabled(view.access().isEnabled())
                    .setAuthRevision(view.access().revision()),
                view.revision()));
  }

  private CompletionStage<Result<Message>> write(
      AccessChange.Builder change, Message response, CallContext call) {
    return Stages.map(
        call.permit().write(Command.newBuilder().setAccess(change), call.timeLeft()),
        header -> withHeader(response.toBuilder(), ((ResponseHeader) header).getRevision()));
  }

  private Message withHeader(Message.Builder response, long revision) {
    return response
        .setField(
            response.getDescriptorForType().findFieldByName("header"),
            ResponseHeaders.of(member.status(), revision))
        .build();
  }

  private static <Q extends Message> Method<Q> method(
      String route,
      Q prototype,
      BiFunction<Q, CallContext, CompletionStage<Result<Message>>> handler) {
    return Method.unary(prototype, handler).allowing(AccessRule.ROOT).at("/v3/auth/" + route);
  }
}
