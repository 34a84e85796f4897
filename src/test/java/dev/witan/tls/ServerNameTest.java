package dev.witan.tls;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.Authority.Use;
import dev.witan.support.TlsPort;
import io.grpc.ManagedChannel;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whoever dials checks that the certificate names the host, as a peer and as a gRPC client. */
class ServerNameTest {
  private static final Authority CA = Authority.root("ca");
  private static final Trust TRUST =
      new Trust(new Trust.Listed("--ca", () -> List.of(CA.certificate())), Set.of());

  @ParameterizedTest
  @CsvSource({
    "shop_store, shop_store, true",
    "Shop_Store.net, shop_store.NET, true",
    "shop_store.example.com, *.example.com, true",
    "store.shop_net, *.shop_net, true",
    "store, store, true",
    "shop_store, shop_till, false",
    "shop_store, shop-store, false",
    "shop_store, 127.0.0.1, false",
    "shop_store, *, false",
    "a.shop_store.example.com, *.example.com, false",
    "store, shop_store, false",
    "store, till, false"
  })
  void theCertificateMustNameTheHost(String host, String named, boolean fits) throws Exception {
    Issued shown = issue(CA, Use.SERVER, named);

    if (fits) assertThat(dial(shown, host)).isEmpty();
    else assertThat(dial(shown, host)).contains(shown.label(), host);
    assertThat(grpcReaches(shown, host)).isEqualTo(fits);
  }

  @Test
  void anUnderscoreSkipsNoOtherCheck() throws Exception {
    Issued forged = issue(Authority.root("ca"), Use.SERVER, "shop_store");
    Issued ofAClient = issue(CA, Use.CLIENT, "shop_store");

    assertThat(dial(forged, "shop_store")).contains("is not trusted");
    assertThat(dial(ofAClient, "shop_store")).contains("TLS server authentication");
    assertThat(grpcReaches(forged, "shop_store")).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "store., store, true",
    "10.0.0.1, 10.0.0.1, true",
    "[::1], 0:0::1, true",
    "10.0.0.1, 10.0.0.2, false",
    "10.0.0.1, *.0.0.1, false",
    "example.com, *.example.com, false",
    ".example.com, *.example.com, false",
    "store.example.com, st*.example.com, false",
    "*.example.com, store.example.com, false",
    "shop_store, other, false"
  })
  void anAllowedHostIsMatchedAsInGo(String host, String named, boolean fits) {
    assertThat(HostNames.isValidFor(issue(CA, Use.BOTH, named).chain().get(0), host))
        .isEqualTo(fits);
  }

  /** Its common name must never count. */
  private static Issued issue(Authority authority, Use use, String host) {
    return authority.issue("shop_store", use, Duration.ofDays(1), List.of(host));
  }

  private static String dial(Issued shown, String host) throws IOException, TlsException {
    try (var port = serving(shown)) {
      return port.dialledBy(tls(shown, TRUST), host);
    }
  }

  private static boolean grpcReaches(Issued shown, String host) throws IOException, TlsException {
    try (var port = serving(shown)) {
      ManagedChannel channel =
          NettyChannelBuilder.forAddress(
                  port.address(), TlsChannelCredentials.newBuilder().trustManager(TRUST).build())
              .overrideAuthority(host + ":2379")
              .build();
      try {
        var unused = channel.getState(true);
        return port.hearsItsCaller();
      } finally {
        channel.shutdownNow();
      }
    }
  }

  private static TlsPort serving(Issued shown) throws IOException, TlsException {
    return new TlsPort(tls(shown, new Trust(new Trust.Public(), Set.of())));
  }

  private static Tls tls(Issued shown, Trust trust) throws TlsException {
    return new Tls(
        "peer",
        Optional.of(shown::credentials),
        Optional.empty(),
        trust,
        Protocols.of(false, List.of()),
        new TlsLog(line -> {}, line -> {}));
  }
}
