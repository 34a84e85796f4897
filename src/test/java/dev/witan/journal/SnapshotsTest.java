package dev.witan.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SnapshotsTest {
  private static final Snapshots.Reader<Integer> FIRST_BYTE = (meta, in) -> in.read();

  private final byte[] state = new byte[200_000];
  private final AtomicLong freeBytes = new AtomicLong(1L << 40);
  @TempDir Path data;
  private DataDirectory directory;
  private Snapshots snapshots;
  private Path folder;

  @BeforeEach
  void open() throws Exception {
    new Random(1).nextBytes(state);
    directory =
        DataDirectory.open(data, Optional.empty(), at -> LevelDbEngine.JAVA, freeBytes::get);
    snapshots = directory.snapshots();
    folder = data.resolve("snapshots");
  }

  @AfterEach
  void close() {
    directory.close();
  }

  @Test
  void theLatestSnapshotReplacesTheOthers() throws Exception {
    assertThat(snapshots.latest()).isEmpty();
    Files.write(folder.resolve("0000000000000000010.snap"), encoded(10));
    save(9, out -> out.write(1));
    Files.createDirectories(folder.resolve("left-by-a-crash.tmp/values"));
    save(10, out -> out.write(1));
    save(10, out -> out.write(state));
    var loaded = snapshots.latest().orElseThrow().read((meta, in) -> in.readAllBytes());
    assertThat(loaded.meta()).isEqualTo(at(10));
    assertThat(loaded.state()).isEqualTo(state);
    assertThat(Disk.names(folder)).containsExactly("0000000000000000010_0000000000000000001");
  }

  @Test
  void aSaveThatIsOvertakenNeverDisplacesTheLaterSnapshot() throws Exception {
    try (SnapshotDraft earlier = snapshots.draft()) {
      earlier.write(at(10), out -> out.write(1));
      save(20, out -> out.write(2));
      earlier.publish();
    }
    assertThat(Disk.names(folder)).containsExactly("0000000000000000020_0000000000000000000");
  }

  @Test
  void aStreamIsVerifiedToItsEndHoweverLittleTheReaderTakes() throws Exception {
    byte[] whole = encoded(5);
    assertThat(Snapshots.decode(new ByteArrayInputStream(whole), FIRST_BYTE))
        .isEqualTo(new Snapshots.Loaded<>(at(5), state[0] & 0xff));
    whole[whole.length - 20] ^= 1;
    assertThatThrownBy(() -> Snapshots.decode(new ByteArrayInputStream(whole), FIRST_BYTE))
        .isInstanceOf(IOException.class);
  }

  /** Negative offsets count from the end, whose last eight bytes are the end mark. */
  @ParameterizedTest
  @ValueSource(ints = {0, 4, 7, 9, 65_544, 100_000, -9, -8, -1})
  void damageIsFoundInAFileAndInAStreamBeforeTheReaderSeesIt(int where) throws Exception {
    byte[] whole = encoded(5);
    int offset = Math.floorMod(where, whole.length);
    byte[] flipped = whole.clone();
    flipped[offset] ^= 1;
    Snapshots.Reader<Integer> reader =
        (meta, in) -> {
          int count = 0;
          for (int b = in.read(); b >= 0; b = in.read()) {
            assertThat((byte) b == state[count++]).isTrue();
          }
          return count;
        };
    Files.write(folder.resolve("0000000000000000004.snap"), encoded(4));
    for (byte[] damaged : new byte[][] {flipped, Arrays.copyOf(whole, offset)}) {
      assertThatThrownBy(() -> Snapshots.decode(new ByteArrayInputStream(damaged), reader))
          .isInstanceOf(IOException.class);

      Files.write(folder.resolve("0000000000000000005.snap"), damaged);
      assertThatThrownBy(() -> snapshots.latest().orElseThrow().read(reader))
          .isInstanceOf(StorageException.class)
          .hasMessageContainingAll("is damaged", "5.snap", StorageException.REPLACE_MEMBER);
    }
  }

  @Test
  void aFileWithTrailingBytesOrAnotherNameIsDamaged() throws Exception {
    byte[] whole = encoded(5);
    Files.write(folder.resolve("0000000000000000005.snap"), Arrays.copyOf(whole, whole.length + 1));
    assertThatThrownBy(() -> snapshots.latest().orElseThrow().read(FIRST_BYTE))
        .hasMessageContaining("bytes follow its end");
    Files.write(folder.resolve("0000000000000000006.snap"), whole);
    assertThatThrownBy(() -> snapshots.latest().orElseThrow().read(FIRST_BYTE))
        .hasMessageContaining("name does not match");
  }

  @Test
  void aFullDiskIsOurFaultAndCostsNoEarlierSnapshot() throws Exception {
    save(1, out -> out.write(state));
    freeBytes.set(FreeSpace.RESERVE);
    assertThatThrownBy(() -> save(2, out -> out.write(state)))
        .isInstanceOf(StorageException.class)
        .hasMessageContaining("is full");
    assertThat(Disk.names(folder)).containsExactly("0000000000000000001_0000000000000000000");
  }

  @Test
  void aSaveThatOutlastsTheLockIsDropped() {
    assertThatThrownBy(() -> save(1, out -> directory.close()))
        .hasMessageContaining("has been closed");
    assertThat(folder).isEmptyDirectory();
  }

  private void save(long index, Snapshots.Body body) throws IOException, StorageException {
    try (SnapshotDraft draft = snapshots.draft()) {
      draft.write(at(index), body);
      draft.publish();
    }
  }

  private byte[] encoded(long index) throws IOException {
    var bytes = new ByteArrayOutputStream();
    Snapshots.encode(at(index), out -> out.write(state), bytes);
    return bytes.toByteArray();
  }

  private static SnapshotMeta at(long index) {
    return SnapshotMeta.newBuilder()
        .setPosition(Position.newBuilder().setIndex(index).setTerm(2))
        .build();
  }
}
