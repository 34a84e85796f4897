package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import com.google.common.io.CountingOutputStream;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.WireFormat;
import dev.witan.store.index.Crc;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.Row;
import dev.witan.wire.store.StoreRecord;
import dev.witan.wire.store.TopicState;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Saves a store. It leaves out compacted history, so equal stores give equal bytes. */
final class StoreCodec {
  private static final int BUFFER_BYTES = 64 * 1024;
  private static final int IDS_PER_RECORD = 8192;

  private interface VersionWriter {
    void write(Version version, boolean base) throws IOException;
  }

  private interface ValueWriter {
    void write(Version version) throws IOException;
  }

  private interface Content {
    void writeTo(CodedOutputStream out, VersionWriter versions) throws IOException;
  }

  private StoreCodec() {}

  /** Without values, it leaves out the keys. */
  static void write(
      StoreView state,
      @Nullable Function<Version, ByteString> values,
      Iterator<Map.Entry<byte[], byte[]>> rows,
      OutputStream stream)
      throws IOException {
    var out = CodedOutputStream.newInstance(stream, BUFFER_BYTES);
    writeHead(state, out);
    if (values != null)
      writeHistory(
          state, state.revision(), whole(out, version -> out.writeRawBytes(values.apply(version))));
    while (rows.hasNext()) {
      Map.Entry<byte[], byte[]> row = rows.next();
      var record = StoreRecord.newBuilder();
      record
          .getRowBuilder()
          .setKey(UnsafeByteOperations.unsafeWrap(row.getKey()))
          .setValue(UnsafeByteOperations.unsafeWrap(row.getValue()));
      out.writeMessageNoTag(record.build());
    }
    out.writeMessageNoTag(StoreRecords.END);
    out.flush();
  }

  static void writeIndex(StoreView state, List<OpenViews.Batch> garbage, OutputStream stream)
      throws IOException {
    var out = CodedOutputStream.newInstance(stream, BUFFER_BYTES);
    writeHead(state, out);
    writeHistory(
        state,
        state.revision(),
        (version, base) -> {
          var record = StoreRecord.newBuilder();
          if (base) record.setIndexedBase(version.toEntry());
          else record.setIndexedChange(version.toEntry());
          out.writeMessageNoTag(record.build());
        });
    writeGarbage(state, garbage, out);
    for (Row row : state.machines().rows().unflushed())
      out.writeMessageNoTag(StoreRecord.newBuilder().setRow(row).build());
    out.writeMessageNoTag(StoreRecords.END);
    out.flush();
  }

  static long lengthBesideKeys(StoreView state) throws IOException {
    var counted = new CountingOutputStream(OutputStream.nullOutputStream());
    write(state, null, Collections.emptyIterator(), counted);
    return counted.getCount() + state.machines().rowBytes();
  }

  /** The keys that were live at the compact revision and last written before it, in key order. */
  static Iterable<Version> base(StoreView state) {
    long compacted = state.compactRevision();
    return Iterables.filter(
        state.keysIn(KeyRange.ALL, compacted, false), version -> version.modRevision != compacted);
  }

  static int hashAll(StoreView state) {
    return hash((out, versions) -> writeAllButRows(state, out, versions));
  }

  static int hashHistory(StoreView state, long through) {
    return hash((out, versions) -> writeHistory(state, through, versions));
  }

  private static int hash(Content content) {
    var checksum = new Crc();
    var out = CodedOutputStream.newInstance(checksum, BUFFER_BYTES);
    ValueWriter byChecksum =
        version -> {
          out.flush();
          checksum.append(version.checksum(), version.size());
        };
    try {
      content.writeTo(out, whole(out, byChecksum));
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return checksum.value();
  }

  /** Writes what a {@link StoreRecord} would, field by field, so that the value need not be had. */
  private static VersionWriter whole(CodedOutputStream out, ValueWriter values) {
    return (version, base) -> {
      int size = version.encodedSize();
      out.writeUInt32NoTag(1 + CodedOutputStream.computeUInt32SizeNoTag(size) + size);
      out.writeTag(
          base ? StoreRecord.BASE_FIELD_NUMBER : StoreRecord.CHANGE_FIELD_NUMBER,
          WireFormat.WIRETYPE_LENGTH_DELIMITED);
      out.writeUInt32NoTag(size);
      version.withoutValue().clearLease().build().writeTo(out);
      if (version.size() > 0) {
        out.writeTag(KeyValue.VALUE_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
        out.writeUInt32NoTag(version.size());
        values.write(version);
      }
      if (version.lease() != 0) out.writeInt64(KeyValue.LEASE_FIELD_NUMBER, version.lease());
    };
  }

  /** The head has the rows' sizes and hashes. */
  private static void writeAllButRows(
      StoreView state, CodedOutputStream out, VersionWriter versions) throws IOException {
    writeHead(state, out);
    writeHistory(state, state.revision(), versions);
    out.writeMessageNoTag(StoreRecords.END);
  }

  private static void writeHead(StoreView state, CodedOutputStream out) throws IOException {
    var start =
        StoreRecord.Start.newBuilder()
            .setRevision(state.revision())
            .setCompactRevision(state.compactRevision())
            .setLastRenewal(state.leaseTable().lastRenewal())
            .addAllAlarms(state.alarms())
            .setAccess(state.access().saved());
    // Without it, the bytes and the hash are those of protocol version 1.
    if (state.machines().head().getSerializedSize() > 0) start.setMachines(state.machines().head());
    out.writeMessageNoTag(StoreRecord.newBuilder().setStart(start).build());
    for (Lease lease : state.leases())
      out.writeMessageNoTag(StoreRecord.newBuilder().setLease(lease).build());
    for (MachineState machine : state.machines().all())
      out.writeMessageNoTag(StoreRecord.newBuilder().setMachine(machine).build());
    for (TopicState topic : state.machines().topics().values())
      out.writeMessageNoTag(StoreRecord.newBuilder().setTopic(topic).build());
  }

  private static void writeHistory(StoreView state, long through, VersionWriter versions)
      throws IOException {
    for (Version version : base(state)) versions.write(version, true);
    for (Version version : state.changes().between(state.compactRevision(), through))
      versions.write(version, false);
  }

  /** What has yet to be swept, and what has been but waits for a reader. */
  private static void writeGarbage(
      StoreView state, List<OpenViews.Batch> waiting, CodedOutputStream out) throws IOException {
    var ids = StoreRecord.Garbage.newBuilder();
    Consumer<Version> note =
        version -> {
          if (version.valueId() != 0) ids.addValueIds(version.valueId());
          if (ids.getValueIdsCount() == IDS_PER_RECORD) flush(ids, out);
        };
    try {
      state
          .keys()
          .visit(
              KeyRange.ALL,
              history -> {
                int obsolete = history.obsoleteAt(state.compactRevision());
                for (int i = 0; i < obsolete; i++) note.accept(history.get(i));
                return true;
              });
      for (OpenViews.Batch batch : waiting) batch.versions().forEach(note);
      flush(ids.setLastValueId(state.totals().lastValueId()), out);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private static void flush(StoreRecord.Garbage.Builder ids, CodedOutputStream out) {
    try {
      out.writeMessageNoTag(StoreRecord.newBuilder().setGarbage(ids).build());
      ids.clear();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
