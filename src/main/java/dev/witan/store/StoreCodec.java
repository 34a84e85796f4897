package dev.witan.store;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.StoreRecord;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Saves and loads a store. It leaves out compacted history, so equal stores give equal bytes. */
final class StoreCodec {
  private static final int BUFFER_BYTES = 64 * 1024;

  private StoreCodec() {}

  static void write(State state, OutputStream stream) throws IOException {
    CodedOutputStream out = CodedOutputStream.newInstance(stream, BUFFER_BYTES);
    writeAll(state, out);
    out.flush();
  }

  private static void writeAll(State state, CodedOutputStream out) throws IOException {
    var start =
        StoreRecord.Start.newBuilder()
            .setRevision(state.revision())
            .setCompactRevision(state.compactRevision())
            .setLastRenewal(state.leaseTable().lastRenewal())
            .addAllAlarms(state.alarms())
            .setAccess(state.access().saved());
    out.writeMessageNoTag(StoreRecord.newBuilder().setStart(start).build());
    for (Lease lease : state.leases())
      out.writeMessageNoTag(StoreRecord.newBuilder().setLease(lease).build());
    for (MachineState machine : state.machines().all())
      out.writeMessageNoTag(StoreRecord.newBuilder().setMachine(machine).build());
    writeHistory(state, state.revision(), out);
    out.writeMessageNoTag(
        StoreRecord.newBuilder().setEnd(StoreRecord.End.getDefaultInstance()).build());
  }

  static int hashAll(State state) {
    return hash(out -> writeAll(state, out));
  }

  static int hashHistory(State state, long through) {
    return hash(out -> writeHistory(state, through, out));
  }

  private interface Content {
    void writeTo(CodedOutputStream out) throws IOException;
  }

  private static int hash(Content content) {
    var checksum = new CRC32C();
    var out =
        CodedOutputStream.newInstance(
            new CheckedOutputStream(OutputStream.nullOutputStream(), checksum), BUFFER_BYTES);
    try {
      content.writeTo(out);
      out.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return (int) checksum.getValue();
  }

  private static void writeHistory(State state, long through, CodedOutputStream out)
      throws IOException {
    writeBase(state, out);
    ChangeLog changes = state.changes();
    int end = changes.indexOf(through + 1);
    for (int i = changes.indexOf(state.compactRevision()); i < end; i++) {
      out.writeMessageNoTag(
          StoreRecord.newBuilder().setChange(changes.get(i).toKeyValue()).build());
    }
  }

  private static void writeBase(State state, CodedOutputStream out) throws IOException {
    long compacted = state.compactRevision();
    List<Version> base = new ArrayList<>();
    state
        .keys()
        .scan(
            KeyRange.ALL,
            compacted,
            false,
            version -> version.modRevision == compacted || base.add(version));
    for (Version version : base) {
      out.writeMessageNoTag(StoreRecord.newBuilder().setBase(version.toKeyValue()).build());
    }
  }

  static Store read(InputStream in, Consumer<StoreLoader> afterEach) throws IOException {
    StoreRecord first = next(in);
    if (!first.hasStart()) throw unexpected(first);
    var loader = new StoreLoader(first.getStart());
    for (StoreRecord record = next(in); !record.hasEnd(); record = next(in)) {
      switch (record.getContentCase()) {
        case MACHINE -> loader.addMachine(record.getMachine());
        case LEASE -> loader.addLease(record.getLease());
        case BASE -> loader.addBase(record.getBase());
        case CHANGE -> loader.addChange(record.getChange());
        default -> throw unexpected(record);
      }
      afterEach.accept(loader);
    }
    return loader.finish();
  }

  /** Protobuf's own parseDelimitedFrom allocates a 4 KiB buffer for every record. */
  private static StoreRecord next(InputStream in) throws IOException {
    int firstByte = in.read();
    if (firstByte < 0) throw new EOFException("The saved store ends before its last record.");
    int length = CodedInputStream.readRawVarint32(firstByte, in);
    if (length < 0) throw new IOException("The saved store has a record of negative length.");
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) throw new EOFException("The saved store ends inside a record.");
    return StoreRecord.parseFrom(bytes);
  }

  private static IOException unexpected(StoreRecord record) {
    return new IOException(
        "The saved store has an unexpected record (%s): it is damaged, or from a newer Witan."
            .formatted(record.getContentCase()));
  }
}
