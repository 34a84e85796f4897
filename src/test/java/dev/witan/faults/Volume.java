package dev.witan.faults;

import dev.witan.support.Program;
import java.nio.file.Path;
import java.util.Optional;

/** An ext4 file system in a file, mounted through a loop device, whose power can be cut. */
final class Volume implements AutoCloseable {
  private static final String MOUNT = "mount -o loop,noinit_itable \"$1\" \"$2\"";

  private final Path image;
  private final Path mountPoint;

  private Volume(Path image, Path mountPoint) {
    this.image = image;
    this.mountPoint = mountPoint;
  }

  /** Empty if this user may not mount, or the machine lacks the tools. */
  static Optional<Volume> mountAt(Path mountPoint) {
    var volume = new Volume(Path.of(mountPoint + ".img"), mountPoint);
    boolean mounted =
        volume
                .run(
                    "mkdir -p \"$2\" && truncate -s 768M \"$1\" && mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1 \"$1\" && "
                        + MOUNT)
                .status()
            == 0;
    return mounted ? Optional.of(volume) : Optional.empty();
  }

  /**
   * Keeps what has reached the image, and so loses all that was not synced. Its writer must be
   * frozen. The kernel may still write meanwhile, so it copies until the image has held still.
   */
  void copyAsItIs() {
    run("until cp --sparse=always \"$1\" \"$1.cut\" && cmp -s \"$1\" \"$1.cut\"; do test -s \"$1.cut\" || exit 1; done")
        .orFail();
  }

  /** Its writer must be gone. */
  void restartFromCopy() {
    run("umount \"$2\" && mv \"$1.cut\" \"$1\" && " + MOUNT).orFail();
  }

  @Override
  public void close() {
    run("umount \"$2\"").orFail();
  }

  private Program.Outcome run(String script) {
    return Program.run(
        new ProcessBuilder(
            "sh",
            "-c",
            "PATH=$PATH:/sbin:/usr/sbin; " + script,
            "sh",
            image.toString(),
            mountPoint.toString()));
  }
}
