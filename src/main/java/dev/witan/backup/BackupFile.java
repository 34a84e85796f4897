package dev.witan.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.hash.HashCode;
import dev.witan.store.Backup;
import dev.witan.store.Store;
import dev.witan.store.StoreLoader;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A backup that was verified and read whole.
 *
 * @param writer "Witan" or "etcd"
 * @param warnings what its reader should know, as sentences
 */
public record BackupFile(
    Path path, String writer, long bytes, HashCode checksum, Store store, List<String> warnings) {
  private static final int HEAD_BYTES = 32;

  /** Passes through the reader, which knows no limit. */
  private static final class HeapFull extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  /**
   * Tells the two kinds apart by their content.
   *
   * @param mayLackSeal lets a database pass that was copied from etcd's directory
   * @param heapBytes what the store and the collector may take
   */
  public static BackupFile read(Path path, boolean mayLackSeal, long heapBytes, Progress progress)
      throws BackupException {
    if (!Files.isRegularFile(path))
      throw new BackupException("There is no file %s. Give the path of a backup.".formatted(path));
    try (FileChannel file = FileChannel.open(path)) {
      long size = file.size();
      Consumer<StoreLoader> watch =
          loader -> {
            if (loader.bytes() > heapBytes / 3 * 2) throw new HeapFull();
            progress.at("Reading", loader.bytes(), 0);
          };
      byte[] head = Channels.newInputStream(file).readNBytes(HEAD_BYTES);
      boolean ours = new String(head, US_ASCII).startsWith(Backup.MARK);
      if (!ours && !Bolt.recognizes(file))
        throw new BackupException(
            "%s is no backup of Witan or etcd. Give a file that 'snapshot save' wrote, unpacked if it was compressed."
                .formatted(path));
      Seal seal = Seal.check(file, progress);
      if (ours) {
        if (!seal.present())
          throw new IOException("it lacks the checksum at its end, so it is cut short or altered");
        var in = new BufferedInputStream(Channels.newInputStream(file.position(0)));
        return new BackupFile(
            path, "Witan", size, seal.digest(), Backup.readContent(in, watch), List.of());
      }
      if (!seal.present() && !mayLackSeal)
        throw new BackupException(
            "%s lacks the checksum that ends a snapshot, so it may be cut short. Use a whole one. If it was copied from etcd's data directory, pass --skip-hash-check."
                .formatted(path));
      var bolt = new Bolt(file);
      var etcd = new EtcdStore(bolt);
      Store store = etcd.load(watch);
      var warnings = new ArrayList<>(etcd.warnings());
      if (bolt.hasTornMeta())
        warnings.add(
            "One of the file's two meta pages is damaged, so the data may lack its last commit.");
      return new BackupFile(path, "etcd", size, seal.digest(), store, List.copyOf(warnings));
    } catch (HeapFull e) {
      throw new BackupException(
          "%s does not fit a heap of %d MiB. Raise it with -Xmx, in JAVA_OPTS or a pod's JDK_JAVA_OPTIONS. Each member needs a heap of three times its data."
              .formatted(path, heapBytes >> 20));
    } catch (FileSystemException e) {
      throw BackupException.cannot("open", path, e, "Let this user read it.");
    } catch (IOException e) {
      throw BackupException.cannot("use", path, e, "Copy it again, or take another backup.");
    }
  }
}
