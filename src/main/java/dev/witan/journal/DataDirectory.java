package dev.witan.journal;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One member's locked directory. Close it only after the member's actor system has terminated. */
public final class DataDirectory implements AutoCloseable {
  /** The member that the directory belongs to. The cluster id is 0 until it is known. */
  public record Owner(String name, long memberId, long clusterId, Standing standing) {
    public Owner(String name, long memberId, long clusterId) {
      this(name, memberId, clusterId, Standing.MEMBER);
    }

    public Owner inCluster(long id) {
      return new Owner(name, memberId, id, standing);
    }

    public Owner as(Standing next) {
      return new Owner(name, memberId, clusterId, next);
    }
  }

  /** What the next start must know of the owner. */
  public enum Standing {
    MEMBER,
    /** It forced a new cluster, and has not been started without that setting since. */
    FORCED,
    REMOVED,
    /** Removed, and its data is to be deleted. */
    DISCARDED
  }

  private static final Logger log = LoggerFactory.getLogger(DataDirectory.class);
  static final String JOURNAL = JournalFolder.INSIDE;
  static final String SNAPSHOTS = "snapshots";

  /** The engine's working files. Nothing rests on them, so each opening deletes them. */
  static final String LIVE = "live";

  static final List<String> PARTS = List.of(JOURNAL, SNAPSHOTS, SyncNote.FILE);

  /** Other files may share the directory, as they do in an account's home. */
  static final Set<String> OWN_NAMES =
      Set.of(
          IdentityFile.FILE,
          ConflictNote.FILE,
          JournalFolder.LINK,
          DirectoryLock.FILE,
          SetAsideData.FOLDER,
          LIVE,
          JOURNAL,
          SNAPSHOTS,
          SyncNote.FILE,
          SyncNote.FILE + Disk.TEMPORARY,
          IdentityFile.FILE + Disk.TEMPORARY);

  private final Path path;
  private final Path journal;
  private final DirectoryLock lock;
  private final LevelDbEngine engine;
  private final FreeSpace space;
  private final Snapshots snapshots;
  private final OptionalLong formerCluster;
  private volatile IdentityFile identity;

  private DataDirectory(
      Path path, DirectoryLock lock, IdentityFile identity, LevelDbEngine engine, FreeSpace space)
      throws IOException, StorageException {
    this.path = path;
    journal = JournalFolder.of(path);
    this.lock = lock;
    this.identity = identity;
    this.engine = engine;
    this.space = space;
    formerCluster = SetAsideData.cluster(path);
    snapshots = new Snapshots(space, SyncNote.read(path).covered());
  }

  /** Creates or opens the directory, and locks it. A directory that is refused stays as it was. */
  public static DataDirectory open(Path path) throws StorageException {
    return open(path, Optional.empty());
  }

  /** Likewise, and moves the journal into {@code walDir} unless it is there. */
  public static DataDirectory open(Path path, Optional<Path> walDir) throws StorageException {
    return open(path, walDir, LevelDbEngine::best, path.toAbsolutePath().toFile()::getUsableSpace);
  }

  /** Whether it holds a member that knows its cluster. It reads without the lock. */
  public static boolean isInCluster(Path path) {
    try {
      return IdentityFile.read(path).owner().filter(owner -> owner.clusterId() != 0).isPresent();
    } catch (IOException | StorageException blankOrDamaged) {
      return false;
    }
  }

  static DataDirectory open(
      Path given,
      Optional<Path> walDir,
      Function<Path, LevelDbEngine> engine,
      LongSupplier freeBytes)
      throws StorageException {
    Path path = given.toAbsolutePath();
    try {
      Disk.createDirectories(path);
      if (!Files.isWritable(path)) {
        throw new StorageException(
            ("The data directory %s is not writable. Give this user write access to it, and mount"
                    + " its volume read-write.")
                .formatted(path));
      }
      if (!Files.exists(path.resolve(DirectoryLock.FILE))) {
        // Locking creates a file, which must not be left in a directory that is then refused.
        inspect(path);
      }
      DirectoryLock lock = new DirectoryLock(path);
      try {
        lock.acquire();
        if (SetAsideData.isUnfinished(path)) SetAsideData.finish(path, PARTS);
        Optional<IdentityFile> found = inspect(path);
        if (found.isEmpty()) layOut(path);
        Disk.deleteIfExists(path.resolve(LIVE));
        IdentityFile identity = found.orElse(IdentityFile.WITHOUT_INCARNATION).readyToRun();
        if (!found.equals(Optional.of(identity))) identity.write(path);
        if (walDir.isPresent()) moveJournal(walDir.get(), path);
        else JournalFolder.claim(path);
        return new DataDirectory(
            path, lock, identity, engine.apply(path), new FreeSpace(path, freeBytes));
      } catch (IOException | StorageException | RuntimeException e) {
        lock.close();
        throw e;
      }
    } catch (FileAlreadyExistsException e) {
      throw new StorageException(
          "Cannot keep data in %s: %s is not a directory. Choose another --data-dir."
              .formatted(path, e.getFile()),
          e);
    } catch (IOException e) {
      throw StorageException.cannot("keep data", path, e);
    }
  }

  private static void moveJournal(Path walDir, Path path) throws StorageException {
    try {
      JournalFolder.moveTo(walDir, path);
    } catch (IOException e) {
      throw new StorageException(
          "Cannot keep the journal in %s: %s. Give a --wal-dir that is a writable directory."
              .formatted(walDir, StorageException.describe(e)),
          e);
    }
  }

  /** Empty if the directory is new, or its creation was cut short. */
  static Optional<IdentityFile> inspect(Path path) throws IOException, StorageException {
    List<String> names = contents(path);
    if (names.contains(IdentityFile.FILE)) {
      IdentityFile identity = IdentityFile.read(path);
      for (String part : PARTS) {
        if (!names.contains(part)) {
          throw StorageException.damaged(path, "'" + part + "' is missing");
        }
      }
      return Optional.of(identity);
    }
    if (holdsEtcdsData(path)) {
      throw new StorageException(
          ("The directory %s holds etcd's data, which Witan does not run on. Save a snapshot from etcd, and move it into an empty directory with"
                  + " 'witan snapshot restore FILE --data-dir DIR'. If etcd no longer runs, FILE can be %s, with --skip-hash-check.")
              .formatted(path, path.resolve("member/snap/db")));
    }
    boolean ours = names.contains(DirectoryLock.FILE);
    if (ours && wasUsed(path)) {
      throw StorageException.damaged(path, IdentityFile.FILE + " is missing");
    }
    if (!ours && !names.isEmpty()) {
      throw new StorageException(
          ("The directory %s is not Witan's, and holds '%s', a name that Witan needs. Choose another"
                  + " --data-dir, or move that away.")
              .formatted(path, names.get(0)));
    }
    for (String name : Disk.names(path)) {
      // Starting blank one level too high would look like the loss of all data.
      if (Files.exists(path.resolve(name).resolve(IdentityFile.FILE)))
        throw new StorageException(
            "The directory %s holds no member's data, but %s does. Give that as --data-dir, or another directory."
                .formatted(path, path.resolve(name)));
    }
    return Optional.empty();
  }

  static boolean holdsEtcdsData(Path path) {
    // Not member/wal, which may be our --wal-dir, or missing with etcd's.
    return Files.isDirectory(path.resolve("member/snap"));
  }

  /** The entries with names that Witan uses. It leaves all others alone. */
  static List<String> contents(Path path) throws IOException {
    return Disk.names(path).stream().filter(OWN_NAMES::contains).toList();
  }

  private static boolean wasUsed(Path path) throws IOException, StorageException {
    if (Files.exists(path.resolve(JournalFolder.LINK), LinkOption.NOFOLLOW_LINKS)) return true;
    for (Path folder : List.of(path.resolve(JOURNAL), path.resolve(SNAPSHOTS))) {
      if (Files.isDirectory(folder) && !Disk.names(folder).isEmpty()) {
        return true;
      }
    }
    return Files.exists(path.resolve(SyncNote.FILE)) && !SyncNote.read(path).equals(SyncNote.EMPTY);
  }

  /** The identity comes after this, so that wherever it exists, a missing part is damage. */
  static void layOut(Path path) throws IOException {
    try {
      // Who may read the other files is for their owner to say.
      if (Disk.names(path).stream()
          .allMatch(name -> OWN_NAMES.contains(name) || name.equals("lost+found")))
        Files.setPosixFilePermissions(path, Disk.OWNER_ONLY);
    } catch (FileSystemException e) {
      // A volume's root often belongs to another user. All that we put in it is owner-only.
      log.debug("Leaving the permissions of {} as they are: {}", path, e.getReason());
    }
    Disk.sync(path);
    Disk.createDirectories(path.resolve(JOURNAL));
    Disk.createDirectories(path.resolve(SNAPSHOTS));
    Disk.replace(path, SyncNote.FILE, SyncNote.EMPTY.bytes());
  }

  public Path path() {
    return path;
  }

  /** Random and never 0. It tells this directory from any other that the member has had. */
  public long incarnation() {
    return identity.incarnation();
  }

  public Optional<Owner> owner() {
    return identity.owner();
  }

  /** Records the owner durably, in place of any earlier claim. */
  public synchronized void claim(Owner owner) throws StorageException {
    IdentityFile claimed = new IdentityFile(incarnation(), Optional.of(owner));
    try {
      claimed.write(path);
    } catch (IOException e) {
      throw StorageException.cannot("write " + IdentityFile.FILE, path, e);
    }
    identity = claimed;
  }

  /** Changes the recorded owner, whatever other threads change meanwhile. */
  public synchronized void amend(UnaryOperator<Owner> change) throws StorageException {
    Owner present = owner().orElseThrow();
    Owner changed = change.apply(present);
    if (!changed.equals(present)) claim(changed);
  }

  /** Deletes a removed member's log and snapshots. Its identity stays, to tell why it is empty. */
  public void erase() throws StorageException {
    amend(owner -> owner.as(Standing.DISCARDED));
    snapshots.close();
    try {
      for (Path part : List.of(journal, path.resolve(SNAPSHOTS)))
        MoreFiles.deleteDirectoryContents(part, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      throw StorageException.cannot("delete the data", path, e);
    }
  }

  /**
   * Makes the directory blank from its next opening on, and returns the folder that keeps what it
   * held.
   */
  public Path setAside() throws StorageException {
    snapshots.close();
    try {
      SetAsideData.begin(path);
      return SetAsideData.folderOf(path, owner().map(Owner::clusterId).orElse(0L));
    } catch (IOException e) {
      throw StorageException.cannot("set the data aside", path, e);
    }
  }

  /** A cluster whose data was set aside here. */
  public OptionalLong formerCluster() {
    return formerCluster;
  }

  public Snapshots snapshots() {
    return snapshots;
  }

  /** For the engine's working files. It does not exist yet. */
  public Path liveFolder() {
    return path.resolve(LIVE);
  }

  /** Names the implementation of LevelDB in use. */
  public String engine() {
    return engine.toString();
  }

  /** The settings that the actor system of this directory's {@link LogWriter} needs. */
  public Config journalConfig() {
    return ConfigFactory.parseMap(
            Map.of(
                "witan-journal.dir",
                journal.toString(),
                "witan-journal.native",
                engine == LevelDbEngine.NATIVE))
        .withFallback(ConfigFactory.parseResources(DataDirectory.class, "/witan-journal.conf"));
  }

  public FreeSpace space() {
    return space;
  }

  Path journal() {
    return journal;
  }

  FreeSpace journalSpace() {
    return journal.startsWith(path.resolve(JOURNAL)) ? space : FreeSpace.of(journal);
  }

  @Override
  public void close() {
    snapshots.close();
    try {
      lock.close();
    } catch (IOException e) {
      log.warn("Cannot unlock {}: {}", path, StorageException.describe(e));
    }
  }
}
