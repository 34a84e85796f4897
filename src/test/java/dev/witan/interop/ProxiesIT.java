package dev.witan.interop;

import static com.google.protobuf.ByteString.copyFromUtf8;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import com.google.protobuf.ByteString;
import dev.witan.support.Errors;
import dev.witan.support.Rpc;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** A member behind HAProxy or nginx. */
@Tag("interop")
class ProxiesIT {
  interface Starter {
    ReverseProxy start(Path directory, int member) throws IOException;
  }

  static final List<Named<Starter>> PROXIES =
      List.of(
          named("HAProxy in TCP mode", ReverseProxy::haproxyForTcp),
          named("HAProxy with proto h2", ReverseProxy::haproxyForHttp2),
          named("nginx with grpc_pass", ReverseProxy::nginx));

  private static final ByteString KEY = copyFromUtf8("key");
  private static final RangeRequest GET = RangeRequest.newBuilder().setKey(KEY).build();

  @AutoClose static final TestCluster cluster = quick(1).start();

  @TempDir Path directory;

  @Test
  void haproxyFindsAMemberUpUntilItLosesItsQuorum() throws IOException {
    try (var pair = quick(2).start();
        var tcp = ReverseProxy.haproxyForTcp(directory, port(pair.member(0)));
        var http2 = ReverseProxy.haproxyForHttp2(directory, port(pair.member(0)))) {
      for (var proxy : List.of(tcp, http2))
        proxy.awaitLog("succeeded, reason: Layer7 check passed, code: 200");

      pair.member(1).crash();

      for (var proxy : List.of(tcp, http2))
        proxy.awaitLog("failed, reason: Layer7 wrong status, code: 503");
    }
  }

  @ParameterizedTest
  @FieldSource("PROXIES")
  void smallAndLargeValuesArePutReadAndWatched(Starter starter) throws IOException {
    var create = WatchCreateRequest.newBuilder().setKey(KEY);
    try (var proxy = starter.start(directory, port(cluster.leader()));
        var rpc = new Rpc(proxy.port());
        var watch = rpc.open(WatchRequest.newBuilder().setCreateRequest(create).build())) {
      assertThat(watch.next(WatchResponse.class).getCreated()).isTrue();

      for (int size : List.of(5, 1_400_000, 7)) {
        ByteString value = randomBytes(size);
        rpc.call(PutRequest.newBuilder().setKey(KEY).setValue(value).build()).orThrow();

        assertThat(((RangeResponse) rpc.call(GET).orThrow()).getKvs(0).getValue()).isEqualTo(value);
        assertThat(watch.next(WatchResponse.class).getEvents(0).getKv().getValue())
            .isEqualTo(value);
      }
    }
  }

  @ParameterizedTest
  @FieldSource("PROXIES")
  void anErrorKeepsItsCodeAndText(Starter starter) throws IOException {
    try (var proxy = starter.start(directory, port(cluster.leader()));
        var rpc = new Rpc(proxy.port())) {
      assertThat(rpc.call(GET.toBuilder().setRevision(1_000_000).build()))
          .isEqualTo(
              failure(Status.Code.OUT_OF_RANGE, "mvcc: required revision is a future revision"));
      assertThat(
              rpc.call(
                  PutRequest.newBuilder().setKey(KEY).setValue(randomBytes(1_600_000)).build()))
          .isEqualTo(failure(Status.Code.INVALID_ARGUMENT, "request is too large"));
    }
  }

  private static Result<?> failure(Status.Code code, String text) {
    return Result.failed(Errors.etcd(code, text));
  }

  private static ByteString randomBytes(int size) {
    var bytes = new byte[size];
    new Random(size).nextBytes(bytes);
    return ByteString.copyFrom(bytes);
  }

  private static int port(TestMember member) {
    return URI.create(member.endpoint()).getPort();
  }
}
