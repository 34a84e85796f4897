package dev.witan.store.kv;

import com.google.protobuf.CodedInputStream;
import dev.witan.store.values.RowEngine;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.IndexEntry;
import dev.witan.wire.store.Row;
import dev.witan.wire.store.StoreRecord;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/** A saved store as a run of records, of which only one is on the heap at a time. */
public final class StoreRecords {
  public static final StoreRecord END =
      StoreRecord.newBuilder().setEnd(StoreRecord.End.getDefaultInstance()).build();

  /** Is given the records from the start to the end, both included. */
  @FunctionalInterface
  public interface Sink {
    void accept(StoreRecord record) throws IOException;
  }

  @FunctionalInterface
  public interface Origin {
    void copyTo(Sink sink) throws IOException;
  }

  private StoreRecords() {}

  /** Reads through the end, and not a byte more. Its reads are small, so buffer the stream. */
  public static void read(InputStream in, Sink sink) throws IOException {
    StoreRecord record = next(in);
    if (!record.hasStart()) throw unexpected(record);
    sink.accept(record);
    while (!record.hasEnd()) {
      record = next(in);
      if (record.hasStart()) throw unexpected(record);
      sink.accept(record);
    }
  }

  /**
   * Takes a whole store, puts its values and rows into an empty engine, and passes on its index.
   */
  public static Sink splitting(ValueEngine engine, Sink index) {
    var values = new Values(engine, 0);
    return record -> {
      switch (record.getContentCase()) {
        case BASE ->
            index.accept(
                StoreRecord.newBuilder().setIndexedBase(store(record.getBase(), values)).build());
        case CHANGE ->
            index.accept(
                StoreRecord.newBuilder()
                    .setIndexedChange(store(record.getChange(), values))
                    .build());
        case START, LEASE, MACHINE, TOPIC -> index.accept(record);
        case ROW -> write(record.getRow(), engine.rows());
        case END -> {
          engine.commit();
          engine.rows().commit();
          index.accept(record);
        }
        default -> throw unexpected(record);
      }
    };
  }

  public static void write(Row row, RowEngine engine) {
    if (row.getDeleted()) engine.delete(row.getKey().toByteArray());
    else engine.put(row.getKey().toByteArray(), row.getValue().toByteArray());
  }

  public static IOException unexpected(StoreRecord record) {
    return new IOException(
        "The saved store has an unexpected record (%s): it is damaged, or from a newer Witan."
            .formatted(record.getContentCase()));
  }

  private static IndexEntry store(KeyValue saved, Values values) {
    return values
        .store(
            saved.getKey().toByteArray(),
            saved.getValue(),
            saved.getCreateRevision(),
            saved.getModRevision(),
            saved.getVersion(),
            saved.getLease())
        .toEntry();
  }

  /** Protobuf's own parseDelimitedFrom allocates a 4 KiB buffer for every record. */
  public static StoreRecord next(InputStream in) throws IOException {
    int firstByte = in.read();
    if (firstByte < 0) throw new EOFException("The saved store ends before its last record.");
    int length = CodedInputStream.readRawVarint32(firstByte, in);
    if (length < 0) throw new IOException("The saved store has a record of negative length.");
    byte[] bytes = in.readNBytes(length);
    if (bytes.length < length) throw new EOFException("The saved store ends inside a record.");
    return StoreRecord.parseFrom(bytes);
  }
}
