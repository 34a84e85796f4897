package dev.witan.edge;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.pekko.http.shaded.com.twitter.hpack.Decoder;
import org.apache.pekko.http.shaded.com.twitter.hpack.Encoder;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuthorityRepairTest {
  private static final ByteString PREFACE =
      ByteString.fromString("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");

  @ParameterizedTest
  @ValueSource(
      strings = {"localhost:2379", "10.0.0.1", "[::1]:2379", "witan-0.witan.default.svc:2379"})
  void aWellFormedAuthorityPassesUnchanged(String authority) throws IOException {
    ByteString sent = calls(authority);

    assertThat(inPieces(sent, new Random(1))).isEqualTo(sent);
  }

  @Test
  void aMalformedOneIsMaskedEachTimeThatTheTableEvictsIt() throws IOException {
    for (String authority :
        List.of("http://127.0.0.1:2379", "#initially=[" + "a:1;".repeat(80) + "]")) {
      List<String> expected = fields(calls("_".repeat(authority.length())));

      assertThat(fields(inPieces(calls(authority), new Random(2))))
          .isEqualTo(expected)
          .hasSize(600);
    }
  }

  @Test
  void http1IsLeftAlone() {
    ByteString sent = ByteString.fromString("POST /v3/kv/put HTTP/1.1\r\nHost: x\r\n\r\n\0\0\1\1");

    assertThat(inPieces(sent, new Random(3))).isEqualTo(sent);
  }

  @Test
  void arbitraryHeaderBlocksStayWholeFrames() {
    var random = new Random(4);
    for (int round = 0; round < 5000; round++) {
      byte[] block = new byte[random.nextInt(40)];
      random.nextBytes(block);
      if (block.length > 2 && random.nextBoolean()) block[0] = 0x41;

      ByteString frame = inPieces(PREFACE.concat(frame(1, block)), random).drop(PREFACE.length());

      assertThat(frame.length()).isEqualTo(9 + (frame.toByteBuffer().getInt() >>> 8));
    }
  }

  private static ByteString inPieces(ByteString bytes, Random random) {
    var repair = new AuthorityRepair();
    var output = new ByteArrayOutputStream();
    for (int at = 0, size; at < bytes.length(); at += size) {
      size = 1 + random.nextInt(random.nextBoolean() ? 3 : 500);
      output.writeBytes(repair.accept(bytes.slice(at, at + size)).toArrayUnsafe());
    }
    return ByteString.fromArray(output.toByteArray());
  }

  private static ByteString calls(String authority) throws IOException {
    var encoder = new Encoder(4096);
    ByteString bytes = PREFACE;
    for (int call = 0; call < 200; call++) {
      var block = new ByteArrayOutputStream();
      encoder.encodeHeader(block, ":path", "/etcdserverpb.KV/Put", false);
      encoder.encodeHeader(block, ":authority", authority, false);
      encoder.encodeHeader(block, "grpc-timeout", call + "m", false);
      bytes =
          bytes.concat(frame(1, block.toByteArray())).concat(frame(0, new byte[] {0x41, 1, '/'}));
    }
    return bytes.compact();
  }

  private static ByteString frame(int type, byte[] payload) {
    var frame = ByteBuffer.allocate(9 + payload.length).putInt(payload.length << 8 | type);
    return ByteString.fromArray(frame.put((byte) 4).putInt(1).put(payload).array());
  }

  private static List<String> fields(ByteString bytes) throws IOException {
    var decoder = new Decoder(65_536, 4096);
    var fields = new ArrayList<String>();
    for (ByteBuffer frames = bytes.drop(PREFACE.length()).toByteBuffer(); frames.hasRemaining(); ) {
      int lengthAndType = frames.getInt();
      byte[] payload = new byte[lengthAndType >>> 8];
      frames.position(frames.position() + 5).get(payload);
      if ((lengthAndType & 0xff) != 1) continue;
      decoder.decode(
          new ByteArrayInputStream(payload),
          (name, value, parsed, sensitive) -> fields.add(name + "=" + value));
      decoder.endHeaderBlock();
    }
    return fields;
  }
}
