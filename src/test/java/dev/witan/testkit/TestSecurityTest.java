package dev.witan.testkit;

import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Throwables;
import com.google.protobuf.Empty;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.TlsSettings;
import io.grpc.CallOptions;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TestSecurityTest {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void authAdmitsRootAndConfinesAnAddedUser(boolean jwt) {
    try (var cluster = (jwt ? quick(2).jwtAuth() : quick(2).simpleAuth()).start()) {
      assertThat(cluster.member(0).settings().security().jwt().isPresent()).isEqualTo(jwt);
      put(cluster.client(), "secret");
      cluster.addUser("app", "pw", Keys.prefix("app/"));
      Witan app = cluster.client(cluster.member(1).clientSettings().withCredentials("app", "pw"));
      put(app, "app/key");
      Witan nobody = cluster.client(ClientSettings.of(cluster.member(1).endpoint()));
      assertThat(List.of(get(app, "secret"), get(nobody, "app/key")))
          .allMatch(
              reply -> reply instanceof Failed failed && failed.reason() == Failed.Reason.DENIED);
    }
  }

  @Test
  void eachKindOfCertificateIsGoodForWhatItsNameSays() throws Exception {
    var builder = quick(2).clientTls(CertificateKind.IP_ONLY).peerTls(CertificateKind.SERVER_ONLY);
    try (var cluster = builder.start()) {
      TestMember member = cluster.member(0);
      assertThat(List.of(member.endpoint(), member.peerUrl()))
          .allMatch(url -> url.startsWith("https"));
      put(member.bridge().client(), "key");
      assertThat(handshake(cluster, "localhost", CertificateKind.NORMAL)).contains("localhost");
      assertThat(handshake(cluster, Ports.HOST, CertificateKind.NORMAL)).isEqualTo("ok");
      assertThat(handshake(cluster, Ports.HOST, CertificateKind.CLIENT_ONLY)).isEqualTo("ok");
      assertThat(handshake(cluster, Ports.HOST, CertificateKind.SERVER_ONLY)).isNotEqualTo("ok");
      assertThat(handshake(cluster, Ports.HOST, CertificateKind.EXPIRED)).isNotEqualTo("ok");

      serve(cluster, CertificateKind.NORMAL);
      assertThat(handshake(cluster, "localhost", CertificateKind.NORMAL)).isEqualTo("ok");
      serve(cluster, CertificateKind.CLIENT_ONLY);
      assertThat(handshake(cluster, Ports.HOST, CertificateKind.NORMAL)).contains("key usage");
    }
  }

  /** The member reads its files anew at each handshake. */
  private static void serve(TestCluster cluster, CertificateKind kind) throws IOException {
    TestAuthority.Issued issued = cluster.authority().issue("member", kind);
    TlsSettings tls = cluster.member(0).settings().security().clientTls();
    Files.write(tls.certFile().orElseThrow(), Files.readAllBytes(issued.certificate()));
    Files.write(tls.keyFile().orElseThrow(), Files.readAllBytes(issued.key()));
  }

  /** "ok", or why not. It goes by gRPC alone, since Witan's client would try again and again. */
  private static String handshake(TestCluster cluster, String host, CertificateKind own)
      throws IOException {
    TestAuthority.Issued issued = cluster.authority().issue("client", own);
    var tls =
        TlsChannelCredentials.newBuilder()
            .trustManager(cluster.authority().certificate().toFile())
            .keyManager(issued.certificate().toFile(), issued.key().toFile());
    ManagedChannel channel =
        Grpc.newChannelBuilderForAddress(Ports.HOST, Inside.port(cluster.member(0)), tls.build())
            .overrideAuthority(host)
            .build();
    var status =
        MethodDescriptor.newBuilder(
                ProtoUtils.marshaller(Empty.getDefaultInstance()),
                ProtoUtils.marshaller(Empty.getDefaultInstance()))
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("etcdserverpb.Maintenance/Status")
            .build();
    try {
      ClientCalls.blockingUnaryCall(
          channel, status, CallOptions.DEFAULT, Empty.getDefaultInstance());
      return "ok";
    } catch (StatusRuntimeException refused) {
      return Throwables.getRootCause(refused).toString();
    } finally {
      channel.shutdownNow();
    }
  }
}
