package dev.witan.edge.service;

import dev.witan.api.Settings;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.watch.WatchStage;
import dev.witan.watch.WatchStream;
import dev.witan.wire.etcd.WatchRequest;
import java.util.List;
import java.util.function.Function;

/** etcd's Watch service. */
public final class WatchService {
  private WatchService() {}

  public static List<Method<?>> methods(
      LocalMember member,
      Settings settings,
      Function<CallContext, WatchStream.Admission> admissions) {
    Function<CallContext, WatchStream.Options> options =
        call ->
            new WatchStream.Options(
                revision -> ResponseHeaders.of(member.status(), revision),
                Limits.maxMessageBytes(settings.maxRequestBytes()),
                admissions.apply(call));
    return List.of(
        Method.bidiStreamFromStore(
                WatchRequest.getDefaultInstance(),
                (requests, call) ->
                    requests.via(
                        new WatchStage(
                            member.watches(),
                            options.apply(call),
                            settings.watchProgressNotifyInterval())))
            .guardedBy(
                AccessRule.Kind.PER_WATCH,
                (rights, request) -> WatchStream.mayWatch(rights, request.getCreateRequest()))
            .at("/v3/watch"));
  }
}
