package dev.witan.store;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.StoreRecord;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/** Saves and loads a store. It leaves out compacted history, so equal stores give equal bytes. */
final class StoreCodec {
  private static final int BUFFER_BYTES = 64 * 1024;

  private StoreCodec() {}

  static void write(State state, OutputStream stream) throws IOException {
    CodedOutputStream out = CodedOutputStream.newInstance(stream, BUFFER_BYTES);
    var start =
        StoreRecord.Start.newBuilder()
            .setRevision(state.revision())
            .setCompactRevision(state.compactRevision());
    out.writeMessageNoTag(StoreRecord.newBuilder().setStart(start).build());
    writeBase(state, out);
    ChangeLog changes = state.changes();
    for (int i = changes.indexOf(state.compactRevision()); i < changes.size(); i++) {
      out.writeMessageNoTag(
          StoreRecord.newBuilder().setChange(changes.get(i).toKeyValue()).build());
    }
    out.writeMessageNoTag(
        StoreRecord.newBuilder().setEnd(StoreRecord.End.getDefaultInstance()).build());
    out.flush();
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

  static Keyspace read(InputStream in) throws IOException {
    StoreRecord first = next(in);
    if (!first.hasStart()) throw unexpected(first);
    Keyspace keyspace =
        new Keyspace(first.getStart().getRevision(), first.getStart().getCompactRevision());
    for (StoreRecord record = next(in); !record.hasEnd(); record = next(in)) {
      if (!record.hasBase() && !record.hasChange()) throw unexpected(record);
      KeyValue saved = record.hasBase() ? record.getBase() : record.getChange();
      byte[] key = saved.getKey().toByteArray();
      KeyHistory history = keyspace.history(key);
      Version version =
          new Version(
              history == null ? key : history.firstKey(),
              saved.getValue(),
              saved.getCreateRevision(),
              saved.getModRevision(),
              saved.getVersion(),
              saved.getLease());
      if (record.hasBase()) keyspace.index(history, version);
      else keyspace.write(history, version);
    }
    return keyspace;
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
