package dev.witan.edge;

import dev.witan.api.Settings;
import dev.witan.member.LocalMember;
import dev.witan.member.WatchStage;
import dev.witan.member.WatchStream;
import dev.witan.wire.etcd.WatchRequest;
import java.util.List;
import java.util.function.Function;

/** etcd's Watch service. */
final class WatchService {
  private WatchService() {}

  static List<Method<?>> methods(
      LocalMember member, Settings settings, Function<Call, WatchStream.Sponsor> sponsors) {
    Function<Call, WatchStream.Options> options =
        call ->
            new WatchStream.Options(
                revision -> ResponseHeaders.of(member.status(), revision),
                Limits.maxMessageBytes(settings.maxRequestBytes()),
                sponsors.apply(call));
    return List.of(
        Method.bidiStreamFromStore(
                "etcdserverpb.Watch/Watch",
                WatchRequest.getDefaultInstance(),
                (requests, call) ->
                    requests.via(
                        new WatchStage(
                            member.watches(),
                            options.apply(call),
                            settings.watchProgressNotifyInterval())))
            .guardedBy(
                Rule.Kind.PER_WATCH,
                (rights, request) -> WatchStream.mayWatch(rights, request.getCreateRequest()))
            .at("/v3/watch"));
  }
}
