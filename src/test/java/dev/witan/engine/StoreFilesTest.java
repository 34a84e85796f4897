package dev.witan.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.Directories;
import dev.witan.journal.Disk;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.memory.HeapShares;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.values.EngineException;
import dev.witan.support.Stores;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.Command;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The store on a real disk. */
class StoreFilesTest {
  private static final HeapShares HEAP = new HeapShares(1L << 30);
  private static final long AMPLE = 1L << 40;

  private final Random random = new Random(1);
  private final List<String> failures = new CopyOnWriteArrayList<>();
  private volatile LongSupplier freeBytes = () -> AMPLE;
  @TempDir Path temp;

  /** A directory with its store loaded. */
  private final class Opened implements AutoCloseable {
    final DataDirectory directory;
    final StoreFiles files;
    final Store store;

    Opened(Path path, HeapShares heap) throws StorageException {
      directory = Directories.open(path, () -> freeBytes.getAsLong());
      files = new StoreFiles(directory, heap);
      try {
        store = files.load(news -> {}).state();
      } catch (StorageException e) {
        close();
        throw e;
      }
      files.onFailure(failures::add);
    }

    Opened(Path path) throws StorageException {
      this(path, HEAP);
    }

    void save(long index) throws StorageException {
      assertThat(files.save(at(index), store.view())).isTrue();
    }

    @Override
    public void close() {
      files.close();
      directory.close();
    }
  }

  @Test
  void aStartFindsTheSnapshotAndNothingThatCameAfterIt() throws Exception {
    ByteString saved;
    try (var first = new Opened(temp)) {
      fill(first.store, 100, 1000);
      saved = Stores.saved(first.store.view());
      StoreView cut = first.store.view();
      fill(first.store, 50, 300_000);
      assertThat(first.files.save(at(1), cut)).isTrue();
    }
    assertThat(temp.resolve("live")).doesNotExist();

    try (var second = new Opened(temp)) {
      assertThat(Stores.saved(second.store.view())).isEqualTo(saved);
      // Its id is that of a value which the checkpoint has from after the cut.
      fill(second.store, 1, 400_000);
      second
          .store
          .apply(
              Command.newBuilder()
                  .setPut(PutRequest.newBuilder().setKey(key(0)).setIgnoreValue(true))
                  .build())
          .orThrow();
      assertThat(failures).isEmpty();
    }
  }

  @Test
  void aCrashAtAnyStepOfASnapshotLeavesTheOldOneOrTheNew() throws Exception {
    Path data = temp.resolve("data");
    var crashes = new ArrayList<Path>();
    ByteString old;
    ByteString fresh;
    try (var member = new Opened(data)) {
      fill(member.store, 100, 100);
      member.save(1);
      old = Stores.saved(member.store.view());
      Path before = copy(data);
      fill(member.store, 6000, 100);
      fresh = Stores.saved(member.store.view());
      crashAtEachWrite(data, crashes);
      member.save(2);
      freeBytes = () -> AMPLE;
      for (Path crash : crashes) assertHolds(crash, old);
      assertHoldsWithLeftoversOf(before, data, fresh);
    }
    assertThat(crashes).hasSizeGreaterThan(3);
  }

  @Test
  void aCrashAtAnyStepOfTheMigrationLosesNothing() throws Exception {
    Store source = Stores.inMemory();
    fill(source, 4000, 1000);
    compactAll(source);
    fill(source, 500, 1000);
    ByteString whole = Stores.saved(source.view());
    Path data = temp.resolve("data");
    DataDirectory.open(data).close();
    Files.write(data.resolve("snapshots/0000000000000000007.snap"), stream(7, whole));
    Path before = copy(data);
    var crashes = new ArrayList<Path>();

    crashAtEachWrite(data, crashes);
    new Opened(data).close();
    freeBytes = () -> AMPLE;

    assertThat(crashes).hasSizeGreaterThan(5);
    for (Path crash : crashes) assertHolds(crash, whole);
    assertHoldsWithLeftoversOf(before, data, whole);
  }

  @Test
  void aSnapshotThatBreaksOffLeavesNothingAndOneThatDoesNotFitBesideTheStoreWaitsForAStart()
      throws Exception {
    Store source = Stores.inMemory();
    fill(source, 130_000, 1);
    byte[] stream = stream(9, Stores.saved(source.view()));
    var small = new HeapShares(64 << 20);
    try (var member = new Opened(temp, small)) {
      assertThatThrownBy(
              () ->
                  member.files.receive(
                      new ByteArrayInputStream(stream, 0, 200_000), Store::emptyView))
          .isInstanceOf(IOException.class);
      assertThat(temp.resolve("snapshots")).isEmptyDirectory();

      assertThat(member.files.receive(new ByteArrayInputStream(stream), source::view)).isEmpty();
    }
    try (var member = new Opened(temp, small)) {
      assertThat(member.store.view().hash()).isEqualTo(source.view().hash());
      fill(member.store, 300_000, 0);
      member.save(10);
    }

    assertThatThrownBy(() -> new Opened(temp, small))
        .hasMessageContainingAll("heap of 64 MiB", "data is intact", "-Xmx");
  }

  @Test
  void damageToAnyOfTheEnginesFilesIsFoundAndNeverServed() throws Exception {
    Path data = temp.resolve("data");
    ByteString whole;
    try (var member = new Opened(data)) {
      fill(member.store, 300, 1000);
      member.save(1);
      whole = Stores.saved(member.store.view());
    }
    int found = 0;
    for (Path file : filesIn(data.resolve("snapshots"))) {
      for (int harm = 0; harm < 4; harm++) {
        Path copy = copy(data);
        damage(copy.resolve(data.relativize(file)), harm);
        failures.clear();
        try (var member = new Opened(copy)) {
          assertThat(Stores.saved(member.store.view())).isEqualTo(whole);
        } catch (StorageException | RpcException refused) {
          assertThat(refused instanceof StorageException ? refused.getMessage() : failures.get(0))
              .as("%s, harm %d", file, harm)
              .contains("is damaged", "add it anew");
          found++;
        }
      }
    }
    // The index, the table and the file that names the manifest have no byte to spare.
    assertThat(found).isGreaterThan(3 * 4);
  }

  @Test
  void spaceReturnsAfterACompactionWithNoMoreWrites() throws Exception {
    try (var member = new Opened(temp)) {
      fill(member.store, 400, 100_000);
      member.save(1);
      fill(member.store, 400, 1000);
      compactAll(member.store);
      assertThat(bytesIn(temp)).isGreaterThan(40_000_000);

      assertThat(member.files.reclaim(member.files.usageOf(member.store.view()), 8 << 20)).isTrue();
      member.save(1);

      assertThat(member.files.reclaim(member.files.usageOf(member.store.view()), 8 << 20))
          .isFalse();
      assertThat(bytesIn(temp)).isLessThan(2_000_000);
    }
  }

  @Test
  void aFullDiskIsReportedWithTheRemedy() throws Exception {
    try (var member = new Opened(temp)) {
      freeBytes = () -> 33 << 20;

      assertThatThrownBy(() -> fill(member.store, 100, 100_000))
          .isInstanceOf(EngineException.class);

      assertThat(failures).singleElement().asString().contains("is full", "grow the volume");
    }
  }

  @Test
  void readersThatOutliveTheEngineGetAnErrorAndDoNotCrashTheJvm() throws Exception {
    var member = new Opened(temp);
    fill(member.store, 100, 300_000);
    StoreView view = member.store.view();
    var reading = new CountDownLatch(4);
    var readers =
        Stream.generate(
                () ->
                    CompletableFuture.runAsync(
                        () -> {
                          while (!Stores.saved(view).isEmpty()) reading.countDown();
                        },
                        task -> new Thread(task).start()))
            .limit(4)
            .toList();
    reading.await();

    member.close();

    for (var reader : readers)
      assertThatThrownBy(reader::join).hasCauseInstanceOf(RpcException.class);
    assertThat(failures).isEmpty();
  }

  private void crashAtEachWrite(Path data, List<Path> crashes) {
    freeBytes =
        () -> {
          crashes.add(copy(data));
          return AMPLE;
        };
  }

  /**
   * The crash came after the new snapshot had its name, and before some or all of the old was gone.
   */
  private void assertHoldsWithLeftoversOf(Path before, Path after, ByteString expected)
      throws Exception {
    List<Path> old = filesIn(before.resolve("snapshots"));
    for (int gone = 0; gone < old.size(); gone++) {
      Path crash = copy(after);
      for (Path file : old.subList(gone, old.size())) {
        Path target = crash.resolve(before.relativize(file));
        Files.createDirectories(target.getParent());
        Files.copy(file, target);
      }
      assertHolds(crash, expected);
    }
  }

  private void assertHolds(Path data, ByteString expected) throws Exception {
    try (var member = new Opened(data)) {
      assertThat(Stores.saved(member.store.view())).isEqualTo(expected);
    }
    assertThat(Disk.names(data.resolve("snapshots")))
        .singleElement()
        .asString()
        .matches("\\d+_\\d+");
  }

  private Path copy(Path data) {
    try {
      Path copy = Files.createTempDirectory(temp, "copy");
      Files.createDirectories(copy.resolve("journal"));
      Files.createDirectories(copy.resolve("snapshots"));
      for (Path file : filesIn(data)) {
        Path target = copy.resolve(data.relativize(file));
        Files.createDirectories(target.getParent());
        Files.copy(file, target);
      }
      return copy;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void damage(Path file, int harm) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    Files.delete(file);
    if (harm < 2 && bytes.length > 0) bytes[bytes.length / 3 * (1 + harm)] ^= 1;
    if (harm < 3) Files.write(file, harm == 2 ? Arrays.copyOf(bytes, bytes.length / 2) : bytes);
  }

  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.filter(Files::isRegularFile).sorted().toList();
    }
  }

  private static long bytesIn(Path folder) throws IOException {
    return filesIn(folder).stream().mapToLong(file -> file.toFile().length()).sum();
  }

  private void fill(Store store, int keys, int valueBytes) {
    for (int i = 0; i < keys; i++) {
      byte[] value = new byte[valueBytes];
      random.nextBytes(value);
      store
          .apply(
              Command.newBuilder()
                  .setPut(
                      PutRequest.newBuilder().setKey(key(i)).setValue(ByteString.copyFrom(value)))
                  .build())
          .orThrow();
    }
  }

  private static void compactAll(Store store) {
    store
        .apply(
            Command.newBuilder()
                .setCompact(CompactionRequest.newBuilder().setRevision(store.view().revision()))
                .build())
        .orThrow();
    while (store.sweep()) store.collect();
    store.collect();
  }

  private static ByteString key(int number) {
    return ByteString.copyFromUtf8("key/" + number);
  }

  private static byte[] stream(long index, ByteString whole) throws IOException {
    var bytes = new ByteArrayOutputStream();
    Snapshots.encode(at(index), whole::writeTo, bytes);
    return bytes.toByteArray();
  }

  private static SnapshotMeta at(long index) {
    return SnapshotMeta.newBuilder().setPosition(Position.newBuilder().setIndex(index)).build();
  }
}
