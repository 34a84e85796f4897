package dev.witan.store.kv;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.witan.store.index.Version;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RevisionOrderTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 7, 25, 99, 100, 101})
  void slicesOfAnySizeGiveEachVersionOnceAndInOrder(int sliceSize) {
    List<Version> sorted =
        IntStream.range(0, 100)
            .<Version>mapToObj(i -> new Version.Tombstone(new byte[] {(byte) (i % 4 * 64)}, i / 4))
            .toList();
    var shuffled = new ArrayList<>(sorted);
    Collections.shuffle(shuffled, new Random(sliceSize));

    Iterable<List<Version>> slices = () -> new RevisionOrder(shuffled, sliceSize);

    assertThat(Iterables.concat(slices)).containsExactlyElementsOf(sorted);
  }
}
