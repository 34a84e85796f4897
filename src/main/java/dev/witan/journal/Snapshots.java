package dev.witan.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.witan.wire.log.SnapshotMeta;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;

/** A data directory's snapshot files, of which the latest is kept. Blocking and thread-safe. */
public final class Snapshots {
  /** Writes the state. The stream is buffered. */
  @FunctionalInterface
  public interface Body {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Reads what a {@link Body} wrote. The stream is buffered, and never yields damaged bytes. */
  @FunctionalInterface
  public interface Reader<T> {
    T readFrom(InputStream in) throws IOException;
  }

  public record Loaded<T>(SnapshotMeta meta, T state) {}

  private final Path directory;
  private final Path folder;
  private final FreeSpace space;
  private final long covered;

  /** Tells the drafts under way from those that an earlier run left behind. */
  private final String draftPrefix = UUID.randomUUID() + "-";

  private long drafts;
  private boolean closed;

  Snapshots(Path directory, Path folder, FreeSpace space, long covered) {
    this.directory = directory;
    this.folder = folder;
    this.space = space;
    this.covered = covered;
  }

  /** Writes a snapshot file's bytes to the stream, and leaves it open. */
  public static void encode(SnapshotMeta meta, Body body, OutputStream out) throws IOException {
    Blocks.Output blocks = new Blocks.Output(out);
    meta.writeDelimitedTo(blocks);
    body.writeTo(blocks);
    blocks.finish();
  }

  /** Returns once this snapshot, or a later one, is durable. */
  public void save(SnapshotMeta meta, Body body) throws StorageException {
    try (SnapshotDraft draft = newDraft()) {
      try {
        encode(meta, body, draft);
      } catch (IOException | UncheckedIOException e) {
        draft.requireHealthy();
        throw StorageException.cannot("write a snapshot", directory, e);
      }
      publish(draft, meta);
    }
  }

  /**
   * Parses a stream made by {@link #encode}, and saves it as {@link #save} does.
   *
   * @throws IOException if the stream is broken or damaged; nothing is left behind
   * @throws StorageException if this member's disk fails
   */
  public <T> Loaded<T> receive(InputStream in, Reader<T> reader)
      throws IOException, StorageException {
    try (SnapshotDraft draft = newDraft()) {
      Loaded<T> loaded;
      try {
        loaded = decode(in, draft, reader);
      } catch (IOException e) {
        draft.requireHealthy();
        throw e;
      }
      publish(draft, loaded.meta());
      return loaded;
    }
  }

  /** Also removes what a crash left behind. */
  public synchronized <T> Optional<Loaded<T>> loadLatest(Reader<T> reader) throws StorageException {
    try {
      Optional<Loaded<T>> loaded = readLatest(reader);
      tidy();
      return loaded;
    } catch (IOException e) {
      throw StorageException.cannot("read the snapshots", directory, e);
    }
  }

  /** Never falls back on an older snapshot: the log that followed that one may be gone. */
  <T> Optional<Loaded<T>> readLatest(Reader<T> reader) throws IOException, StorageException {
    String latest = published().stream().max(Comparator.naturalOrder()).orElse("");
    if (covered > 0 && latest.compareTo(name(covered)) < 0) {
      throw StorageException.damaged(
          directory, "the snapshot that covers the log through entry " + covered + " is missing");
    }
    return latest.isEmpty() ? Optional.empty() : Optional.of(load(latest, reader));
  }

  private <T> Loaded<T> load(String name, Reader<T> reader) throws IOException, StorageException {
    try (InputStream in = Files.newInputStream(folder.resolve(name))) {
      try {
        Loaded<T> loaded = decode(in, OutputStream.nullOutputStream(), reader);
        if (in.read() >= 0) {
          throw new IOException("bytes follow its end");
        }
        if (!name.equals(name(loaded.meta().getPosition().getIndex()))) {
          throw new IOException("its name does not match its content");
        }
        return loaded;
      } catch (IOException e) {
        throw StorageException.damaged(
            directory, "snapshot " + name + " cannot be read, as " + StorageException.describe(e));
      }
    }
  }

  private static <T> Loaded<T> decode(InputStream in, OutputStream copy, Reader<T> reader)
      throws IOException {
    Blocks.Input blocks = new Blocks.Input(in, copy);
    SnapshotMeta meta = SnapshotMeta.parseDelimitedFrom(blocks);
    if (meta == null || meta.getPosition().getIndex() < 0) {
      throw new IOException("it names no log position");
    }
    try {
      T state = reader.readFrom(blocks);
      blocks.finish();
      return new Loaded<>(meta, state);
    } catch (UncheckedIOException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private synchronized SnapshotDraft newDraft() throws StorageException {
    try {
      requireOpen();
      return new SnapshotDraft(folder.resolve(draftPrefix + drafts++ + Disk.TEMPORARY), space);
    } catch (IOException e) {
      throw StorageException.cannot("write a snapshot", directory, e);
    }
  }

  private void publish(SnapshotDraft draft, SnapshotMeta meta) throws StorageException {
    try {
      Path file = draft.sync();
      synchronized (this) {
        requireOpen();
        Files.move(file, folder.resolve(name(meta.getPosition().getIndex())), ATOMIC_MOVE);
        tidy();
      }
    } catch (IOException e) {
      throw StorageException.cannot("write a snapshot", directory, e);
    }
  }

  /** Makes the latest snapshot's name durable, and only then removes what it replaces. */
  private void tidy() throws IOException {
    Disk.syncDirectory(folder);
    List<String> published = published();
    for (int i = 0; i < published.size() - 1; i++) {
      Files.delete(folder.resolve(published.get(i)));
    }
    for (String name : Disk.names(folder)) {
      if (name.endsWith(Disk.TEMPORARY) && !name.startsWith(draftPrefix)) {
        Files.deleteIfExists(folder.resolve(name));
      }
    }
  }

  private List<String> published() throws IOException {
    return Disk.names(folder).stream().filter(name -> name.matches("\\d{19}\\.snap")).toList();
  }

  private static String name(long index) {
    return String.format(Locale.ROOT, "%019d.snap", index);
  }

  private void requireOpen() throws StorageException {
    if (closed) {
      throw new StorageException("The snapshot was not saved: " + directory + " has been closed.");
    }
  }

  /** Another member may own the directory next, so a save still under way must not finish. */
  synchronized void close() {
    closed = true;
  }
}
