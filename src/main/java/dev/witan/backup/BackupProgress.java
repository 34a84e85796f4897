package dev.witan.backup;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Hears how far long work has got. An unchecked exception from it abandons the work cleanly. */
@FunctionalInterface
public interface BackupProgress {
  /** The total is 0 if it is unknown. */
  void at(String stage, long bytes, long total);

  /** Reports all that is written to the stream. */
  default OutputStream watching(String stage, long total, OutputStream out) {
    return new FilterOutputStream(out) {
      private long bytes;

      @Override
      public void write(int single) throws IOException {
        write(new byte[] {(byte) single}, 0, 1);
      }

      @Override
      public void write(byte[] from, int offset, int length) throws IOException {
        out.write(from, offset, length);
        bytes += length;
        at(stage, bytes, total);
      }
    };
  }
}
