package dev.witan.store.index;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class SortedKeysTest {
  private static final byte[] FEW_BYTES = {0, 0, 0, 1, (byte) 0x80, (byte) 0xff};

  @Test
  void aSearchAgreesWithAPlainOneWhileKeysComeAndGo() {
    var random = new Random(64);
    for (int round = 0; round < 300; round++) {
      byte[] stem = keyAfter(new byte[0], random);
      var plain = new TreeSet<byte[]>(Arrays::compareUnsigned);
      SortedKeys keys = SortedKeys.of(new byte[0][]);
      for (int step = 0; step < 100; step++) {
        int kept = random.nextInt(10) == 0 ? random.nextInt(stem.length + 1) : stem.length;
        byte[] key = keyAfter(Arrays.copyOf(stem, kept), random);
        byte[][] all = plain.toArray(byte[][]::new);
        int found = Arrays.binarySearch(all, key, Arrays::compareUnsigned);

        assertThat(keys.search(key)).isEqualTo(found);

        if (plain.add(key)) {
          keys = keys.spliced(-found - 1, 0, new Version.Tombstone(key, 1));
        } else {
          plain.remove(key);
          keys = keys.spliced(found, 1);
        }
        // As when a node splits, which finds the longest prefix anew.
        if (step % 7 == 0) keys = SortedKeys.of(plain.toArray(byte[][]::new));
      }
    }
  }

  /** Mostly zeros, which a hint cannot tell from a key's end. */
  private static byte[] keyAfter(byte[] stem, Random random) {
    byte[] key = Arrays.copyOf(stem, stem.length + random.nextInt(12));
    for (int at = stem.length; at < key.length; at++)
      key[at] = FEW_BYTES[random.nextInt(FEW_BYTES.length)];
    return key;
  }
}
