package dev.witan.peer;

import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.BaseEncoding;
import com.google.protobuf.ByteString;
import dev.witan.peer.Transport.Lane;
import dev.witan.support.Mangler;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FramingTest {
  private final Outbox outbox = new Outbox();
  private final FrameDecoder decoder = new FrameDecoder(1 << 20);

  @Test
  void theBytesOnTheWireStayAsReleased() throws IOException {
    outbox.offer(Frame.empty(Frame.Type.KEEP_ALIVE), Lane.CONTROL);
    outbox.offer(Frame.of(envelope(0, 7)), Lane.CONTROL);

    assertThat(BaseEncoding.base16().encode(outbox.take())).isEqualTo("000000000001000000023007");
    assertThat(Preamble.ENVELOPES.bytes()).asString().isEqualTo("WITAN\0\1E");
  }

  @Test
  void framesSurviveBeingSplitAnywhere() throws IOException {
    for (int seed = 0; seed < 200; seed++) {
      var random = new Random(seed);
      List<Frame> sent = new ArrayList<>();
      for (int i = 0; i < 20; i++) {
        byte[] padding = new byte[random.nextInt(1 << random.nextInt(14))];
        random.nextBytes(padding);
        sent.add(
            random.nextInt(5) == 0
                ? Frame.empty(Frame.Type.END)
                : Frame.of(envelope(1, i, ByteString.copyFrom(padding))));
        outbox.offer(sent.get(i), Lane.BULK);
        if (random.nextBoolean()) outbox.offer(Frame.empty(Frame.Type.KEEP_ALIVE), Lane.BULK);
      }
      var wire = new ByteArrayOutputStream();
      while (!outbox.isEmpty()) wire.writeBytes(outbox.take());

      List<Frame> received = new ArrayList<>();
      ByteBuf gathered = Unpooled.buffer();
      for (var rest = ByteBuffer.wrap(wire.toByteArray()); rest.hasRemaining(); ) {
        int size = 1 + random.nextInt(1 << random.nextInt(13));
        byte[] read = new byte[Math.min(rest.remaining(), size)];
        rest.get(read);
        received.addAll(decoder.decode(gathered.writeBytes(read)));
        // Shows up in any frame that still points into the read.
        gathered.setZero(0, gathered.readerIndex());
      }
      assertThat(received).as("seed %d", seed).isEqualTo(sent);
    }
  }

  @Test
  void aLengthPastTheLimitIsRefusedFromTheHeaderAlone() throws IOException {
    assertThat(decoder.decode(Unpooled.wrappedBuffer(header(1 << 20)))).isEmpty();
    for (int length : new int[] {(1 << 20) + 1, Integer.MAX_VALUE, -1}) {
      assertThatThrownBy(
              () -> new FrameDecoder(1 << 20).decode(Unpooled.wrappedBuffer(header(length))))
          .isInstanceOf(ProtocolException.class)
          .hasMessageContaining("exceeds the limit");
    }
  }

  @Test
  void aWriteTakesControlFirstAndIsBounded() throws IOException {
    Frame bulk = Frame.of(envelope(1, 1, zeros(1000)));
    Frame control = Frame.of(envelope(1, 2));
    for (int i = 0; i < 1000; i++) outbox.offer(bulk, Lane.BULK);
    outbox.offer(control, Lane.CONTROL);

    byte[] write = outbox.take();

    assertThat(write.length).isBetween(Outbox.WRITE_BYTES, Outbox.WRITE_BYTES + bulk.size());
    assertThat(decoder.decode(Unpooled.wrappedBuffer(write))).startsWith(control, bulk);
  }

  @Test
  void aFullBulkLaneStillAdmitsControlAndRecoversOnceDrained() throws IOException {
    Frame big = Frame.of(envelope(1, 1, zeros(1 << 20)));

    assertThat(IntStream.range(0, 100).filter(i -> outbox.offer(big, Lane.BULK)).count())
        .isEqualTo(Outbox.BULK_BYTES >> 20);
    assertThat(outbox.offer(Frame.of(envelope(1, 2)), Lane.CONTROL)).isTrue();
    outbox.take();
    assertThat(outbox.offer(big, Lane.BULK)).isTrue();
  }

  static byte[] header(int length) {
    return ByteBuffer.allocate(Frame.HEADER_BYTES).put((byte) 1).putInt(length).array();
  }

  @Test
  void mangledFramesAreDecodedOrRefusedAsIoErrors() throws IOException {
    outbox.offer(Frame.of(envelope(1, 2, zeros(30))), Lane.BULK);
    for (Frame.Type type : Frame.Type.values()) outbox.offer(Frame.empty(type), Lane.BULK);
    var outcomes = new HashSet<String>();

    Mangler.feed(
        3000,
        List.of(outbox.take()),
        bytes -> {
          var fresh = new FrameDecoder(1 << 20);
          try {
            ByteBuf gathered = Unpooled.wrappedBuffer(bytes);
            fresh.decode(gathered.writerIndex(bytes.length / 3));
            fresh.decode(gathered.writerIndex(bytes.length));
            outcomes.add("decoded");
          } catch (IOException refused) {
            outcomes.add(refused.getClass().getSimpleName());
          }
        });

    assertThat(outcomes).contains("decoded", "ProtocolException", "InvalidProtocolBufferException");
  }
}
