package dev.witan.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.store.HashReport;
import org.junit.jupiter.api.Test;

class CodecTest {
  @Test
  void equalMessagesGiveEqualBytesInWhateverOrderTheirMapsWereFilled() {
    Codec<HashReport> codec = Codec.protobuf(HashReport.parser());
    HashReport report = HashReport.newBuilder().putParts("a", 1).putParts("b", 2).build();

    byte[] bytes = codec.encode(HashReport.newBuilder().putParts("b", 2).putParts("a", 1).build());

    assertThat(bytes).isEqualTo(codec.encode(report));
    assertThat(codec.decode(bytes)).isEqualTo(report);
  }
}
