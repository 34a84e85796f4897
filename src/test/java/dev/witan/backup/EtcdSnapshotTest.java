package dev.witan.backup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import at.favre.lib.crypto.bcrypt.BCrypt;
import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import dev.witan.store.auth.Rights;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.support.InMemory;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.StoredLease;
import dev.witan.wire.store.Lease;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The snapshot is from an etcd 3.5.30 that was itself restored with a bumped revision. It has pages
 * of every kind, and the JSON beside it is what that etcd answered.
 */
class EtcdSnapshotTest {
  static final Path FOLDER = Path.of("src/test/resources/etcd-3.5");
  static final Path SNAPSHOT = FOLDER.resolve("snapshot.db");
  private static final long LEASE = 0x76d3a2b70d795c0cL;

  @TempDir(factory = InMemory.class)
  Path directory;

  @Test
  void keysAndTheirHistoryAreAsEtcdServedThem() throws Exception {
    StoreView view = resaved(read(SNAPSHOT));

    assertThat(view.revision()).isEqualTo(116);
    assertThat(read(SNAPSHOT).contents().keys()).isEqualTo(115);
    assertThat(all(view, 0).orThrow().getKvsList()).hasSize(115).isEqualTo(answer("keys.json"));
    assertThat(all(view, 110).orThrow().getKvsList()).isEqualTo(answer("keys-at-110.json"));
    assertThat(all(view, 104)).isEqualTo(Result.failed(StoreErrors.COMPACTED));
  }

  @Test
  void leasesKeepTheirTimeAndTheirKeys() throws Exception {
    StoreView view = resaved(read(SNAPSHOT));

    assertThat(view.leases())
        .extracting(Lease::getId, Lease::getTtl, Lease::getRemainingMillis)
        .containsExactly(tuple(LEASE, 100_000L, 100_000_000L));
    assertThat(view.keysOf(LEASE)).containsExactly(ByteString.copyFromUtf8("leased"));
  }

  @Test
  void usersKeepTheirPasswordsAndRightsAndAuthStaysOn() throws Exception {
    StoreView view = resaved(read(SNAPSHOT));

    assertThat(view.access().isEnabled()).isTrue();
    byte[] hash = view.access().user("app").orThrow().getBcryptHash().toByteArray();
    assertThat(BCrypt.verifyer().verify(Users.passwordOf("app").getBytes(UTF_8), hash).verified)
        .isTrue();
    assertThat(view.access().user("cert").orThrow().getBcryptHash()).isEmpty();
    assertThat(view.refusal(Users.caller("root"), Rights::isRoot)).isEmpty();
    assertThat(
            view.refusal(
                Users.caller("app"),
                rights -> rights.mayWrite(ByteString.copyFromUtf8("app/a"), ByteString.EMPTY)))
        .isEmpty();
    assertThat(
            view.refusal(
                Users.caller("app"),
                rights -> rights.mayRead(ByteString.copyFromUtf8("large"), ByteString.EMPTY)))
        .isPresent();
  }

  @Test
  void aKeyWhoseLeaseIsGoneIsKeptWithoutOne() throws Exception {
    ByteString lease = StoredLease.newBuilder().setId(LEASE).setTtl(100_000).build().toByteString();
    ByteString other =
        StoredLease.newBuilder().setId(LEASE + 1).setTtl(100_000).build().toByteString();
    BackupFile backup = read(edited(lease.toString(ISO_8859_1), other.toString(ISO_8859_1)));

    assertThat(all(resaved(backup), 0).orThrow().getKvsList())
        .hasSize(115)
        .allMatch(kv -> kv.getLease() == 0);
    assertThat(backup.warnings()).singleElement().asString().contains("lease which is gone");
  }

  @Test
  void aPermissionForTheEmptyKeyGrantsNothingHereEither() throws Exception {
    // The key's field becomes an unknown one of the same length.
    BackupFile backup = read(edited("\22\4app/\32\4app0", "\172\4app/\32\4app0"));

    assertThat(resaved(backup).access().permissionsOf("app").orThrow()).isEmpty();
    assertThat(backup.warnings()).singleElement().asString().contains("Role app", "empty key");
  }

  @Test
  void aBucketThatWouldBeLostIsRefused() throws IOException {
    Path file = edited("authUsers", "authUserz");
    assertThatThrownBy(() -> read(file)).hasMessageContainingAll("authUserz", "would be lost");
  }

  @Test
  void aDatabaseWithoutItsChecksumStillMayNotBeCutShort() throws IOException {
    byte[] whole = unsealed();
    for (int length = 512; length < whole.length; length += 512) {
      Path file = Files.write(directory.resolve("db"), Arrays.copyOf(whole, length));
      assertThatThrownBy(() -> read(file)).hasMessageContaining("cut short");
    }
  }

  @ParameterizedTest
  @CsvSource({"0,4096", "16,20", "24,28", "32,40", "72,80", "4096,8192", "4128,4136"})
  void aTornMetaPageLeavesTheOther(int from, int to) throws Exception {
    byte[] bytes = unsealed();
    Arrays.fill(bytes, from, to, (byte) 0x55);

    BackupFile backup = read(Files.write(directory.resolve("db"), bytes));

    assertThat(all(resaved(backup), 0).orThrow().getKvsList()).isEqualTo(answer("keys.json"));
    assertThat(backup.warnings()).singleElement().asString().contains("may lack its last commit");
  }

  @ParameterizedTest
  @ValueSource(ints = {1 << 10, 1 << 14, 1 << 16})
  void theSecondMetaPageIsFoundWhateverTheSizeOfAPage(int pageBytes) throws Exception {
    var file = ByteBuffer.allocate(3 * pageBytes).order(ByteOrder.LITTLE_ENDIAN);
    // The first page is blank. The second names the third as the root, of three pages in all.
    int meta = pageBytes + 16;
    file.put(meta, unsealed(), 16, 8).putInt(meta + 8, pageBytes);
    file.putLong(meta + 16, 2).putLong(meta + 40, 3);
    long checksum = 0xcbf29ce484222325L;
    for (int i = 0; i < 56; i++)
      checksum = (checksum ^ Byte.toUnsignedLong(file.get(meta + i))) * 0x100000001b3L;
    file.putLong(meta + 56, checksum);
    // A leaf with one element: the bucket "key", inline and empty.
    file.position(2 * pageBytes).putLong(2).putShort((short) 2).putShort((short) 1).putInt(0);
    file.putInt(1).putInt(16).putInt(3).putInt(32).put("key".getBytes(UTF_8));
    file.putShort(file.position() + 24, (short) 2);

    assertThat(read(Files.write(directory.resolve("db"), file.array())).writer())
        .isEqualTo(BackupFile.Writer.ETCD);
  }

  /** Nothing vouches for the values of such a file, so some damage passes. */
  @Test
  void damageToItsPagesEndsInARefusalAndNeverInAFault() throws IOException {
    byte[] whole = unsealed();
    var reasons = new HashSet<String>();
    for (int seed = 0; seed < 1500; seed++) {
      var random = new SplittableRandom(seed);
      byte[] bytes = whole.clone();
      // Headers and the tables of elements lie at the start of each page.
      int page = 4096 * random.nextInt(whole.length / 4096);
      int at = page + random.nextInt(1 << (4 + random.nextInt(9)));
      bytes[at] = (byte) random.nextInt(1 << (1 + random.nextInt(8)));
      // One meta page stands in for the other.
      if (page == 0) bytes[at + 4096] = bytes[at];
      try {
        resaved(read(Files.write(directory.resolve("db"), bytes)));
      } catch (BackupException refused) {
        reasons.add(refused.getMessage());
      }
    }
    assertThat(String.join("\n", reasons))
        .contains("outside its page", "wrong header", "fail their checksums", "holds no keys");
  }

  private Path edited(String from, String to) throws IOException {
    return Files.writeString(
        directory.resolve("db"), new String(unsealed(), ISO_8859_1).replace(from, to), ISO_8859_1);
  }

  private static byte[] unsealed() throws IOException {
    byte[] sealed = Files.readAllBytes(SNAPSHOT);
    return Arrays.copyOf(sealed, sealed.length - 32);
  }

  private static BackupFile read(Path file) throws BackupException {
    return BackupFile.read(file, true, (stage, done, total) -> {});
  }

  /** As a member gets it. */
  private static StoreView resaved(BackupFile backup) throws IOException {
    return Stores.copyOf(
            Stores.read(sink -> backup.copyTo(sink, (stage, done, total) -> {})).view())
        .view();
  }

  private static Result<RangeResponse> all(StoreView view, long revision) {
    return view.range(
            RangeRequest.newBuilder()
                .setKey(KeyRange.OPEN_END)
                .setRangeEnd(KeyRange.OPEN_END)
                .setRevision(revision)
                .build())
        .map(answer -> (RangeResponse) answer.toMessage());
  }

  private static List<KeyValue> answer(String name) throws IOException {
    var answer = RangeResponse.newBuilder();
    JsonFormat.parser().merge(Files.readString(FOLDER.resolve(name)), answer);
    return answer.getKvsList();
  }
}
