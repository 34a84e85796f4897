package dev.witan.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.witan.wire.log.SnapshotMeta;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A data directory's snapshots, of which the latest is kept. Blocking and thread-safe. */
public final class Snapshots {
  static final String INDEX = "index";
  private static final String VALUES = "values";

  /** A log index, then how many snapshots came before: one may replace another of its index. */
  private static final Pattern PUBLISHED = Pattern.compile("(\\d{19})(?:_(\\d{19})|\\.snap)");

  /** Writes the state. The stream is buffered. */
  @FunctionalInterface
  public interface Body {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Reads what a {@link Body} wrote. The stream is buffered, and never yields damaged bytes. */
  @FunctionalInterface
  public interface Reader<T> {
    T readFrom(SnapshotMeta meta, InputStream in) throws IOException, StorageException;
  }

  public record Loaded<T>(SnapshotMeta meta, T state) {}

  /** A snapshot on disk, which is named for the last entry that it covers. */
  public record Saved(Path directory, Path file, long index) {
    /** In format 1 the file holds the values too. Since then it is an index beside a checkpoint. */
    public boolean isWhole() {
      return !file.endsWith(INDEX);
    }

    public Path values() {
      return file.resolveSibling(VALUES);
    }

    public <T> Loaded<T> read(Reader<T> reader) throws StorageException {
      try (InputStream in = open()) {
        Loaded<T> loaded = decode(in, reader);
        if (in.read() >= 0) throw new IOException("bytes follow its end");
        if (loaded.meta().getPosition().getIndex() != index)
          throw new IOException("its name does not match its content");
        return loaded;
      } catch (IOException e) {
        throw StorageException.damaged(
            directory,
            "snapshot %s cannot be read, as %s"
                .formatted(directory.relativize(file), StorageException.describe(e)));
      }
    }

    private InputStream open() throws NoSuchFileException, StorageException {
      try {
        return Files.newInputStream(file);
      } catch (NoSuchFileException damage) {
        throw damage;
      } catch (IOException e) {
        throw StorageException.cannot("read the snapshots", directory, e);
      }
    }
  }

  private final Path directory;
  private final Path folder;
  private final FreeSpace space;
  private final long covered;

  /** Tells the drafts under way from those that an earlier run left behind. */
  private final String draftPrefix = UUID.randomUUID() + "-";

  private long drafts;
  private boolean closed;

  Snapshots(FreeSpace space, long covered) {
    directory = space.directory();
    folder = directory.resolve(DataDirectory.SNAPSHOTS);
    this.space = space;
    this.covered = covered;
  }

  /** Writes a snapshot's bytes to the stream, and leaves it open. */
  public static void encode(SnapshotMeta meta, Body body, OutputStream out) throws IOException {
    Blocks.Output blocks = new Blocks.Output(out);
    meta.writeDelimitedTo(blocks);
    body.writeTo(blocks);
    blocks.finish();
  }

  /** Reads and verifies what {@link #encode} wrote, and not a byte more. */
  public static <T> Loaded<T> decode(InputStream in, Reader<T> reader)
      throws IOException, StorageException {
    Blocks.Input blocks = new Blocks.Input(in);
    SnapshotMeta meta = SnapshotMeta.parseDelimitedFrom(blocks);
    if (meta == null || meta.getPosition().getIndex() < 0)
      throw new IOException("it names no log position");
    try {
      T state = reader.readFrom(meta, blocks);
      blocks.finish();
      return new Loaded<>(meta, state);
    } catch (UncheckedIOException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  public synchronized SnapshotDraft draft() throws StorageException {
    try {
      requireOpen();
      return new SnapshotDraft(
          this, folder.resolve(draftPrefix + drafts++ + Disk.TEMPORARY), space);
    } catch (IOException e) {
      throw StorageException.cannot("write a snapshot", directory, e);
    }
  }

  /** Never falls back on an older snapshot: the log that followed that one may be gone. */
  public synchronized Optional<Saved> latest() throws StorageException {
    try {
      Optional<Saved> latest =
          published().stream().reduce((earlier, later) -> later).map(this::saved);
      if (latest.map(Saved::index).orElse(0L) < covered)
        throw StorageException.damaged(
            directory, "the snapshot that covers the log through entry " + covered + " is missing");
      return latest;
    } catch (IOException e) {
      throw StorageException.cannot("read the snapshots", directory, e);
    }
  }

  /**
   * Makes the latest snapshot's name durable, and only then removes all else that is not in use.
   */
  public synchronized void tidy() throws StorageException {
    try {
      Disk.sync(folder);
      List<MatchResult> published = published();
      for (int i = 0; i < published.size() - 1; i++)
        Disk.deleteIfExists(folder.resolve(published.get(i).group()));
      for (String name : Disk.names(folder)) {
        if (name.endsWith(Disk.TEMPORARY) && !name.startsWith(draftPrefix))
          Disk.deleteIfExists(folder.resolve(name));
      }
    } catch (IOException e) {
      throw StorageException.cannot("remove old snapshots", directory, e);
    }
  }

  synchronized void publish(Path draft, long index) throws IOException, StorageException {
    requireOpen();
    long before =
        published().stream()
                .map(name -> name.group(2))
                .filter(Objects::nonNull)
                .mapToLong(Long::parseLong)
                .max()
                .orElse(-1)
            + 1;
    Files.move(
        draft,
        folder.resolve(String.format(Locale.ROOT, "%019d_%019d", index, before)),
        ATOMIC_MOVE);
    tidy();
  }

  /** Another member may own the directory next, so a save still under way must not finish. */
  synchronized void close() {
    closed = true;
  }

  /** Oldest first. A file of format 1 sorts before the folder that was made from it. */
  private List<MatchResult> published() throws IOException {
    return Disk.names(folder).stream()
        .map(PUBLISHED::matcher)
        .filter(Matcher::matches)
        .map(Matcher::toMatchResult)
        .toList();
  }

  private Saved saved(MatchResult name) {
    Path path = folder.resolve(name.group());
    return new Saved(
        directory,
        name.group(2) == null ? path : path.resolve(INDEX),
        Long.parseUnsignedLong(name.group(1)));
  }

  private void requireOpen() throws StorageException {
    if (closed)
      throw new StorageException("The snapshot was not saved: " + directory + " has been closed.");
  }
}
