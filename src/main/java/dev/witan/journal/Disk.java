package dev.witan.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** File operations that are owner-only and survive a power cut. */
public final class Disk {
  static final String TEMPORARY = ".tmp";
  static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rwx------");

  private Disk() {}

  static FileChannel openForWriting(Path file) throws IOException {
    return FileChannel.open(
        file,
        Set.of(CREATE, WRITE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  public static void createDirectories(Path directory) throws IOException {
    Path parent = directory.getParent();
    if (parent == null || Files.isDirectory(directory)) {
      return;
    }
    createDirectories(parent);
    Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(OWNER_ONLY));
    sync(parent);
  }

  public static void deleteIfExists(Path tree) throws IOException {
    if (Files.exists(tree, LinkOption.NOFOLLOW_LINKS)) deleteTree(tree);
  }

  public static void deleteTree(Path tree) throws IOException {
    MoreFiles.deleteRecursively(tree, RecursiveDeleteOption.ALLOW_INSECURE);
  }

  /** Makes a file's content durable, or the names in a directory. */
  public static void sync(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path, READ)) {
      channel.force(true);
    }
  }

  /** After a crash the file holds either its old content or the new. */
  static void replace(Path directory, String name, byte[] content) throws IOException {
    Path temporary = directory.resolve(name + TEMPORARY);
    try (FileChannel channel = openForWriting(temporary)) {
      channel.truncate(0);
      writeFully(channel, ByteBuffer.wrap(content));
      channel.force(true);
    }
    Files.move(temporary, directory.resolve(name), ATOMIC_MOVE);
    sync(directory);
  }

  static void writeFully(FileChannel channel, ByteBuffer bytes) throws IOException {
    while (bytes.hasRemaining()) {
      channel.write(bytes);
    }
  }

  /** The directory's entries, sorted. */
  public static List<String> names(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
    }
  }
}
