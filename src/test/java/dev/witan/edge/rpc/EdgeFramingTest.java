package dev.witan.edge.rpc;

import static dev.witan.edge.http2.RawConnection.frame;
import static dev.witan.edge.http2.RawConnection.prefix;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.EdgeFixture;
import dev.witan.edge.http2.RawConnection;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EdgeFramingTest extends EdgeFixture {
  private static final ByteString VALID = frame(putOf("a", "1"));

  private RawConnection connection;

  @BeforeEach
  void connect() {
    connection = new RawConnection(kit.system(), port);
  }

  @AfterEach
  void theConnectionStillWorks() throws Exception {
    member.failure = null;
    assertThat(connection.put(VALID)).isEqualTo("0");
  }

  @Test
  void aBadBodyIsRefusedWholeOrInPieces() throws Exception {
    byte[] openGroups = new byte[200];
    Arrays.fill(openGroups, (byte) 0x7b);

    assertRefused(ByteString.emptyByteString(), "13 ", "has none");
    assertRefused(VALID.concat(VALID), "13 ", "has more");
    assertRefused(VALID.take(3), "13 ", "middle of a message");
    assertRefused(VALID.dropRight(1), "13 ", "middle of a message");
    assertRefused(frame(0, new byte[] {0x0a, 0x7f}), "13 ", "not a valid etcdserverpb.PutRequest");
    assertRefused(frame(0, new byte[] {0x0a, 1, 'a', 0x0c}), "13 ", "not a valid");
    assertRefused(frame(0, openGroups), "3 ", "nested too deeply");
    assertRefused(frame(2, new byte[0]), "13 ", "neither 0 nor 1");
    assertRefused(frame(1, new byte[4]), "13 ", "identity or empty encoding");
    assertRefused(frame(1, new byte[4]), "13 ", "not valid gzip", "grpc-encoding", "gzip");
    assertRefused(frame(1, new byte[4]), "12 ", "\"snappy\"", "grpc-encoding", "snappy");
    assertRefused(prefix(0, -1), "8 ", "(4294967295 vs. 624288)");
  }

  @Test
  void aMessageMayArriveByteByByte() throws Exception {
    assertThat(connection.put(byteByByte(VALID))).isEqualTo("0");
    assertThat(member.lastCommand.getPut()).isEqualTo(putOf("a", "1"));
  }

  @Test
  void aHugeMessageIsRefusedFromItsPrefixAlone() throws Exception {
    assertThat(connection.put(Source.single(prefix(0, 1_000_000_000)).concat(Source.never())))
        .isEqualTo("8 grpc: received message larger than max (1000000000 vs. 624288)");
  }

  @Test
  void aBodyThatStallsFailsByTheDeadline() throws Exception {
    assertThat(
            connection.put(
                Source.single(VALID.take(7)).concat(Source.never()), "grpc-timeout", "50m"))
        .isEqualTo("4 context deadline exceeded");
  }

  @Test
  void timeoutsAreReadInEveryUnit() throws Exception {
    for (String thirtySeconds : new String[] {"30S", "30000m", "30000000u"}) {
      connection.put(VALID, "grpc-timeout", thirtySeconds);
      assertThat(member.lastTimeout).isBetween(Duration.ofSeconds(10), Duration.ofSeconds(30));
    }
    for (String longer : new String[] {"2M", "99999999H"}) {
      connection.put(VALID, "grpc-timeout", longer);
      assertThat(member.lastTimeout).isBetween(Duration.ofSeconds(40), REQUEST_TIMEOUT);
    }
    member.lastCommand = null;
    assertRefused(VALID, "4 ", "context deadline exceeded", "grpc-timeout", "0n");
    for (String malformed : new String[] {"S", "5", "5s", "-5S", "1.5S", "123456789S"}) {
      assertRefused(VALID, "13 ", "malformed grpc-timeout", "grpc-timeout", malformed);
    }
  }

  @Test
  void hasleaderFailsAtOnceOnlyWithoutALeader() throws Exception {
    assertThat(connection.put(VALID, "hasleader", "true")).isEqualTo("0");
    member.lastCommand = null;
    member.leader = 0;
    assertRefused(VALID, "14 ", "etcdserver: no leader", "hasleader", "true");
  }

  @Test
  void errorTextIsPercentEncoded() throws Exception {
    member.failure = new RpcError(Code.UNKNOWN, "100% caf\u00e9\r\nx: y");
    assertThat(connection.put(VALID)).isEqualTo("2 100%25 caf%C3%A9%0D%0Ax: y");
  }

  @Test
  void aBugFailsOnlyItsOwnCall() throws Exception {
    member.gate = CompletableFuture.failedFuture(new IllegalStateException("planted by the test"));
    assertThat(connection.put(VALID)).startsWith("13 ").contains("failed unexpectedly");
    member.gate = CompletableFuture.completedFuture(null);
  }

  private void assertRefused(ByteString body, String code, String text, String... metadata)
      throws Exception {
    assertThat(connection.put(body, metadata)).startsWith(code).contains(text);
    assertThat(connection.put(byteByByte(body), metadata)).startsWith(code).contains(text);
    assertThat(member.lastCommand).isNull();
  }

  private static Source<ByteString, ?> byteByByte(ByteString body) {
    var pieces = new ArrayList<ByteString>();
    for (int i = 0; i < body.length(); i++) {
      pieces.add(body.slice(i, i + 1));
    }
    return Source.from(pieces);
  }
}
