package dev.witan.journal;

import com.google.common.io.Resources;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import org.fusesource.hawtjni.runtime.Library;
import org.fusesource.leveldbjni.JniDBFactory;
import org.fusesource.leveldbjni.internal.NativeDB;
import org.iq80.leveldb.DBFactory;
import org.iq80.leveldb.impl.Iq80DBFactory;
import org.slf4j.LoggerFactory;

/** The two implementations of LevelDB. Both write the same files. */
enum LevelDbEngine {
  NATIVE,
  JAVA;

  DBFactory factory() {
    return this == NATIVE ? JniDBFactory.factory : Iq80DBFactory.factory;
  }

  @Override
  public String toString() {
    return this == NATIVE ? "LevelDB JNI" : "LevelDB Java port";
  }

  /**
   * The native library where it loads, and otherwise the port.
   *
   * <p>Left to itself, the library's loader unpacks a copy into the temporary folder at each start,
   * and only a clean exit removes it. So the copy is made here, and removed once it is loaded.
   */
  static LevelDbEngine best(Path scratch) {
    // The macOS build is passed over because its syncs stop short of the drive's cache.
    if (!Library.getPlatform().equals("linux64")
        || !"amd64".equals(System.getProperty("os.arch"))) {
      return JAVA;
    }
    try {
      load(scratch.resolve("libleveldbjni.so" + Disk.TEMPORARY));
      return NATIVE;
    } catch (IOException | ReflectiveOperationException | LinkageError e) {
      LoggerFactory.getLogger(LevelDbEngine.class)
          .info("LevelDB's native library does not load: {}", StorageException.describe(e));
      return JAVA;
    }
  }

  private static synchronized void load(Path copy)
      throws IOException, ReflectiveOperationException {
    Field loaded = Library.class.getDeclaredField("loaded");
    loaded.setAccessible(true);
    if (loaded.getBoolean(NativeDB.LIBRARY)) {
      return;
    }
    String resource = "/" + NativeDB.LIBRARY.getPlatformSpecifcResourcePath();
    try {
      Files.write(copy, Resources.toByteArray(Resources.getResource(NativeDB.class, resource)));
      System.load(copy.toString());
      loaded.setBoolean(NativeDB.LIBRARY, true);
    } finally {
      Files.deleteIfExists(copy);
    }
  }
}
