package dev.witan.backup;

import static dev.witan.store.etcd.EtcdFile.REVISION_BYTES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.ImmutableSet;
import com.google.protobuf.ByteString;
import dev.witan.memory.HeapShares;
import dev.witan.store.etcd.EtcdFile;
import dev.witan.store.kv.StoreRecords;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.StoredLease;
import dev.witan.wire.etcd.StoredRole;
import dev.witan.wire.etcd.StoredUser;
import dev.witan.wire.store.AccessState;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.StoreRecord;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Turns the database of etcd 3.4 to 3.7, or one that Witan wrote, into the records of a store. Its
 * members are left behind.
 */
final class EtcdStore {
  @FunctionalInterface
  private interface Changes {
    void accept(KeyValue change) throws IOException;
  }

  private static final Set<String> KNOWN_BUCKETS =
      ImmutableSet.<String>builder()
          .addAll(EtcdFile.BUCKETS)
          .add("test", EtcdFile.OWN_BUCKET)
          .build();

  private final Bolt file;
  private final Map<String, ByteBuffer> meta;
  private final Map<Long, Lease> leases = new TreeMap<>();

  /** The live keys whose lease is gone, with their revisions. They never expire in etcd either. */
  private final KeyRevisions orphans = new KeyRevisions(HeapShares.ofThisJvm());

  private final List<String> warnings = new ArrayList<>();
  private long revision = 1;
  private Optional<OwnBucket.Stamp> stamp = Optional.empty();

  EtcdStore(Bolt file) throws IOException {
    this.file = file;
    if (!file.buckets().contains("key"))
      throw new IOException("it is a bbolt file, but not one of etcd v3");
    meta = byName("meta");
    for (String bucket : file.buckets()) {
      if (!KNOWN_BUCKETS.contains(bucket) && file.cursor(bucket).next() != null)
        throw new IOException(
            "its bucket '%s' is unknown in etcd 3.4 to 3.7 and in this Witan, and would be lost"
                .formatted(bucket));
    }
  }

  boolean isCompactionFinished() throws IOException {
    return number(meta, "scheduledCompactRev", -1) <= number(meta, "finishedCompactRev", -1);
  }

  /** To be called once. */
  void copyTo(StoreRecords.Sink sink) throws IOException {
    file.forEach("lease", (id, value) -> addLease(StoredLease.parseFrom(value)));
    forEachChange(this::noteIfOrphan);
    if (orphans.size() > 0)
      warnings.add(
          "Keys that name a lease which is gone are kept without one: %d."
              .formatted(orphans.size()));
    // A compaction counts from when it was scheduled, however far it has got.
    long compacted =
        Math.max(number(meta, "scheduledCompactRev", -1), number(meta, "finishedCompactRev", -1));
    var start =
        StoreRecord.Start.newBuilder()
            .setRevision(Math.max(revision, compacted))
            .setCompactRevision(compacted)
            .setAccess(access());
    file.forEach("alarm", (alarm, nothing) -> start.addAlarms(AlarmMember.parseFrom(alarm)));
    var own = new OwnBucket(file);
    if (own.exists()) stamp = Optional.of(own.compareWith(start.build(), leases));
    if (isAsWitanSavedIt()) {
      own.copyTo(sink, compacted, this::copyKeysTo);
      return;
    }
    sink.accept(StoreRecord.newBuilder().setStart(start).build());
    for (Lease lease : leases.values())
      sink.accept(StoreRecord.newBuilder().setLease(lease).build());
    copyKeysTo(sink);
    sink.accept(StoreRecords.END);
  }

  /** After {@link #copyTo}, like the next. */
  boolean isAsWitanSavedIt() {
    return stamp.filter(OwnBucket.Stamp::current).isPresent();
  }

  /** The revision of the entities and other data of Witan's that were left out as stale. */
  OptionalLong staleSince() {
    return stamp.stream()
        .filter(own -> !own.current() && own.hasData())
        .mapToLong(OwnBucket.Stamp::revision)
        .findAny();
  }

  private void copyKeysTo(StoreRecords.Sink sink) throws IOException {
    forEachChange(
        change -> {
          boolean orphan = orphans.has(change.getKey(), change.getModRevision());
          sink.accept(
              StoreRecord.newBuilder()
                  .setChange(orphan ? change.toBuilder().clearLease().build() : change)
                  .build());
        });
  }

  /** After {@link #copyTo}: what could not be kept as it was. */
  List<String> warnings() {
    return List.copyOf(warnings);
  }

  private void addLease(StoredLease stored) {
    long ttl = Math.max(1, stored.getTtl());
    long left = stored.getRemainingTtl() > 0 ? Math.min(ttl, stored.getRemainingTtl()) : ttl;
    leases.put(
        stored.getId(),
        Lease.newBuilder()
            .setId(stored.getId())
            .setTtl(ttl)
            .setRemainingMillis(left * 1000)
            .setRenewal(leases.size() + 1L)
            .build());
  }

  /** A later grant of that id would take such a key on some members, and not on others. */
  private void noteIfOrphan(KeyValue change) {
    if (change.getLease() == 0 || leases.containsKey(change.getLease()))
      orphans.remove(change.getKey());
    else orphans.put(change.getKey(), change.getModRevision());
  }

  private void forEachChange(Changes changes) throws IOException {
    revision = 1;
    file.forEach(
        "key",
        (place, value) -> {
          boolean deletion = place.limit() == REVISION_BYTES + 1;
          if ((!deletion && place.limit() != REVISION_BYTES) || place.getLong(0) < revision)
            throw new IOException("its revisions are out of order");
          revision = place.getLong(0);
          // A restore by etcd marks the revision that it bumped to with an empty value.
          if (!value.hasRemaining()) return;
          KeyValue stored = KeyValue.parseFrom(value);
          if (stored.getKey().isEmpty()
              || (!deletion && (stored.getModRevision() != revision || stored.getVersion() < 1)))
            throw new IOException("the write of revision " + revision + " makes no sense");
          changes.accept(
              deletion
                  ? KeyValue.newBuilder().setKey(stored.getKey()).setModRevision(revision).build()
                  : stored);
        });
  }

  private AccessState access() throws IOException {
    Map<String, ByteBuffer> auth = byName("auth");
    long authRevision = Math.max(1, number(auth, "authRevision", 1));
    ByteBuffer off = ByteBuffer.wrap(new byte[1]);
    var access =
        AccessState.newBuilder()
            .setRevision(authRevision)
            .setEnabled(!auth.getOrDefault("authEnabled", off).equals(off));
    for (ByteBuffer value : byName("authUsers").values()) {
      StoredUser user = StoredUser.parseFrom(value);
      access
          .addUsersBuilder()
          .setName(user.getName())
          .setBcryptHash(
              user.getOptions().getNoPassword() ? ByteString.EMPTY : user.getBcryptHash())
          .addAllRoles(new TreeSet<>(user.getRolesList()))
          // etcd voids every token at each change, and this keeps the void ones so.
          .setPasswordRevision(authRevision);
    }
    for (ByteBuffer value : byName("authRoles").values()) {
      StoredRole role = StoredRole.parseFrom(value);
      // etcd once took these, and sorts the empty key last. Here they would grant everything.
      List<Permission> real =
          role.getPermissionsList().stream().filter(each -> !each.getKey().isEmpty()).toList();
      if (real.size() < role.getPermissionsCount())
        warnings.add(
            "Role %s loses a permission for the empty key, which granted nothing in etcd."
                .formatted(role.getName()));
      access.addRolesBuilder().setName(role.getName()).addAllPermissions(real);
    }
    return access.build();
  }

  private Map<String, ByteBuffer> byName(String bucket) throws IOException {
    var entries = new HashMap<String, ByteBuffer>();
    file.forEach(bucket, (name, value) -> entries.put(ISO_8859_1.decode(name).toString(), value));
    return entries;
  }

  private static long number(Map<String, ByteBuffer> bucket, String name, long ifAbsent)
      throws IOException {
    ByteBuffer value = bucket.get(name);
    if (value == null) return ifAbsent;
    if (value.limit() < Long.BYTES) throw new IOException("its " + name + " is no number");
    return value.getLong(0);
  }
}
