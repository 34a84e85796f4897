package dev.witan.memory;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.store.index.IndexWeights;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.Command;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeapSharesTest {
  /** What a member's classes and actor systems take. */
  private static final long FIXED_BYTES = 24 << 20;

  @ParameterizedTest
  @ValueSource(longs = {192, 256, 512, 768, 1024, 1280, 2048, 4096, 16_384, 65_536})
  void theSharesSumToLessThanTheHeap(long mebibytes) {
    var heap = new HeapShares(mebibytes << 20);

    assertThat(Stream.of(HeapShares.Share.values()).mapToLong(heap::of).sum() + FIXED_BYTES)
        .isLessThan(heap.heapBytes());
  }

  @ParameterizedTest
  @ValueSource(longs = {128, 256, 768, 8192})
  void aHeapHoldsAsManyTinyKeysAsItDidInTheFirstRelease(long mebibytes) {
    long then = Math.max(16 << 20, ((mebibytes - 128) << 20) / 5 * 2);
    for (int length = 1; length < 64; length++) {
      Command put =
          Command.newBuilder()
              .setPut(PutRequest.newBuilder().setKey(ByteString.copyFrom(new byte[length])))
              .build();

      assertThat(
              new HeapShares(mebibytes << 20).of(HeapShares.Share.INDEX)
                  / IndexWeights.growthOf(put))
          .isGreaterThanOrEqualTo(then / (128 + length));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {30, 500, 10_000})
  void theRemedyGivesAHeapThatHoldsTheIndex(long mebibytes) {
    long advised =
        Long.parseLong(HeapShares.remedyFor(mebibytes << 20).replaceAll(".*-Xmx(\\d+)m.*", "$1"));

    assertThat(new HeapShares(advised << 20).of(HeapShares.Share.INDEX))
        .isGreaterThan(mebibytes << 20);
  }
}
