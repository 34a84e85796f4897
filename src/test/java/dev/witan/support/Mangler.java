package dev.witan.support;

import com.google.common.primitives.Bytes;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Feeds a decoder arbitrary bytes, and damaged copies of good input. */
public final class Mangler {
  private static final byte[] EDGES = {0, 1, 0x7f, (byte) 0x80, (byte) 0xff, '-', '9', '"', '\n'};

  private Mangler() {}

  /** Whatever the decoder throws fails the test, which then shows the input. */
  public static void feed(int rounds, List<byte[]> samples, ThrowingConsumer<byte[]> decoder) {
    for (int seed = 0; seed < rounds; seed++) {
      var random = new SplittableRandom(seed);
      byte[] input =
          seed % 8 == 0 ? noise(random, 200) : samples.get(random.nextInt(samples.size()));
      for (int edits = 1 + random.nextInt(3); edits > 0; edits--) input = edit(input, random);
      try {
        decoder.accept(input);
      } catch (Throwable failure) {
        throw new AssertionError(
            "Seed %d: %s".formatted(seed, HexFormat.of().formatHex(input)), failure);
      }
    }
  }

  private static byte[] edit(byte[] input, SplittableRandom random) {
    if (input.length == 0) return input;
    int at = random.nextInt(input.length);
    int end = Math.min(input.length, at + 1 + random.nextInt(1 << random.nextInt(7)));
    byte[] span = Arrays.copyOfRange(input, at, end);
    switch (random.nextInt(8)) {
      case 0 -> span = new byte[0];
      case 1 -> span = Bytes.concat(span, span);
      case 2 -> span = noise(random, 8);
      case 3 -> Arrays.fill(span, EDGES[random.nextInt(EDGES.length)]);
      case 4 -> span[0] = EDGES[random.nextInt(EDGES.length)];
      case 5 -> end = input.length;
      default -> span[0] ^= (byte) (1 << random.nextInt(8));
    }
    return Bytes.concat(
        Arrays.copyOf(input, at), span, Arrays.copyOfRange(input, end, input.length));
  }

  private static byte[] noise(SplittableRandom random, int most) {
    byte[] bytes = new byte[random.nextInt(most)];
    random.nextBytes(bytes);
    return bytes;
  }
}
