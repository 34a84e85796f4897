package dev.witan.store.etcd;

import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.index.Version;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.StoredLease;
import dev.witan.wire.etcd.StoredRole;
import dev.witan.wire.etcd.StoredUser;
import dev.witan.wire.etcd.UserAddOptions;
import dev.witan.wire.store.AccessState;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.RoleRecord;
import dev.witan.wire.store.UserRecord;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A store as the database of etcd 3.4, which every later etcd restores too. All that is no key goes
 * once more into the bucket {@link #OWN_BUCKET}, as Witan's own records cut into pieces.
 */
public final class EtcdFile {
  /** The digit is its format. */
  public static final String OWN_BUCKET = "witan1";

  /** The buckets of etcd 3.4 to 3.7. */
  public static final List<String> BUCKETS =
      List.of(
          "key",
          "meta",
          "lease",
          "auth",
          "authUsers",
          "authRoles",
          "alarm",
          "cluster",
          "members",
          "members_removed");

  /** A revision, an underscore and the place within that revision. A deletion has one byte more. */
  public static final int REVISION_BYTES = 17;

  /** With its element and key, a piece fills a node. */
  private static final int PIECE_BYTES = 8 * BoltWriter.PAGE_BYTES - 40;

  private final OpenView view;
  private final BoltWriter.Plan plan;

  /** It walks the index, and reads no value. */
  public EtcdFile(OpenView view) {
    this.view = view;
    try {
      plan = fill(BoltWriter.counting());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public long bytes() {
    return plan.pages() * BoltWriter.PAGE_BYTES;
  }

  /** Its writes are small, so buffer the stream. */
  public void writeTo(OutputStream out) throws IOException {
    checkState(fill(BoltWriter.to(out, plan)).equals(plan), "The file differs from its plan");
  }

  private BoltWriter.Plan fill(BoltWriter file) throws IOException {
    StoreView store = view.state();
    AccessState access = store.access().saved();
    Map<String, BoltWriter.Entries> filled =
        Map.of(
            "key", this::putHistory,
            "meta", bucket -> putCompaction(store.compactRevision(), bucket),
            "lease", bucket -> putLeases(store.leases(), bucket),
            "auth", bucket -> putAuth(access, bucket),
            "authUsers",
                bucket ->
                    putNamed(
                        access.getUsersList(), UserRecord::getNameBytes, EtcdFile::stored, bucket),
            "authRoles",
                bucket ->
                    putNamed(
                        access.getRolesList(), RoleRecord::getNameBytes, EtcdFile::stored, bucket));
    // Members and their alarms belong to the cluster that is left behind.
    for (String name : BUCKETS) file.bucket(name, filled.getOrDefault(name, bucket -> {}));
    file.bucket(OWN_BUCKET, bucket -> putOwn(bucket, file.isCounting()));
    return file.finish();
  }

  private void putHistory(BoltWriter.Tree bucket) throws IOException {
    long revision = 0;
    long place = 0;
    for (Version version : view.versionsByRevision()) {
      place = version.modRevision == revision ? place + 1 : 0;
      revision = version.modRevision;
      if (version.isTombstone()) {
        bucket.put(
            Bytes.concat(keyOf(revision, place), new byte[] {'t'}),
            KeyValue.newBuilder().setKey(ByteString.copyFrom(version.key)).build().toByteArray());
      } else {
        bucket.put(
            keyOf(revision, place),
            version.encodedSize(),
            out -> version.withoutValue().setValue(view.valueOf(version)).build().writeTo(out));
      }
    }
  }

  private static void putCompaction(long revision, BoltWriter.Tree bucket) throws IOException {
    if (revision <= 0) return;
    bucket.put("finishedCompactRev".getBytes(US_ASCII), keyOf(revision, 0));
    bucket.put("scheduledCompactRev".getBytes(US_ASCII), keyOf(revision, 0));
  }

  /** No time left is given: an etcd without checkpoints would renew a lease to only that much. */
  private static void putLeases(Iterable<Lease> leases, BoltWriter.Tree bucket) throws IOException {
    for (Lease lease :
        Iterables.concat(
            Iterables.filter(leases, each -> each.getId() >= 0),
            Iterables.filter(leases, each -> each.getId() < 0))) {
      var stored = StoredLease.newBuilder().setId(lease.getId()).setTtl(lease.getTtl());
      bucket.put(Longs.toByteArray(lease.getId()), stored.build().toByteArray());
    }
  }

  private static void putAuth(AccessState access, BoltWriter.Tree bucket) throws IOException {
    bucket.put("authEnabled".getBytes(US_ASCII), new byte[] {(byte) (access.getEnabled() ? 1 : 0)});
    bucket.put(
        "authRevision".getBytes(US_ASCII), Longs.toByteArray(Math.max(1, access.getRevision())));
  }

  private static <T> void putNamed(
      List<T> all,
      Function<T, ByteString> name,
      Function<T, Message> stored,
      BoltWriter.Tree bucket)
      throws IOException {
    for (T each : inByteOrder(all, name))
      bucket.put(name.apply(each).toByteArray(), stored.apply(each).toByteArray());
  }

  /** etcd searches a user's roles and a role's permissions by halves, so they are sorted. */
  private static StoredUser stored(UserRecord user) {
    return StoredUser.newBuilder()
        .setName(user.getName())
        .setBcryptHash(user.getBcryptHash())
        .addAllRoles(inByteOrder(user.getRolesList(), ByteString::copyFromUtf8))
        .setOptions(UserAddOptions.newBuilder().setNoPassword(user.getBcryptHash().isEmpty()))
        .build();
  }

  private static StoredRole stored(RoleRecord role) {
    return StoredRole.newBuilder()
        .setName(role.getName())
        .addAllPermissions(inByteOrder(role.getPermissionsList(), Permission::getKey))
        .build();
  }

  private static <T> List<T> inByteOrder(List<T> all, Function<T, ByteString> key) {
    return all.stream()
        .sorted(Comparator.comparing(key, ByteString.unsignedLexicographicalComparator()))
        .toList();
  }

  private void putOwn(BoltWriter.Tree bucket, boolean counting) throws IOException {
    if (counting) {
      long bytes = view.bytesBesideKeys();
      for (long at = 0; at < bytes; at += PIECE_BYTES)
        bucket.put(Longs.toByteArray(at), (int) Math.min(PIECE_BYTES, bytes - at), out -> {});
    } else {
      try (var pieces = new Pieces(bucket)) {
        view.writeBesideKeys(pieces);
      }
    }
  }

  private static byte[] keyOf(long revision, long place) {
    return ByteBuffer.allocate(REVISION_BYTES)
        .putLong(revision)
        .put((byte) '_')
        .putLong(place)
        .array();
  }

  /** Puts each piece under its offset. */
  private static final class Pieces extends OutputStream {
    private final BoltWriter.Tree bucket;
    private final ByteBuffer piece = ByteBuffer.allocate(PIECE_BYTES);
    private long offset;

    Pieces(BoltWriter.Tree bucket) {
      this.bucket = bucket;
    }

    @Override
    public void write(int single) throws IOException {
      write(new byte[] {(byte) single}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int from, int length) throws IOException {
      for (int done = 0; done < length; ) {
        int taken = Math.min(piece.remaining(), length - done);
        piece.put(bytes, from + done, taken);
        done += taken;
        if (!piece.hasRemaining()) putPiece();
      }
    }

    @Override
    public void close() throws IOException {
      if (piece.position() > 0) putPiece();
    }

    private void putPiece() throws IOException {
      bucket.put(Longs.toByteArray(offset), Arrays.copyOf(piece.array(), piece.position()));
      offset += piece.position();
      piece.clear();
    }
  }
}
