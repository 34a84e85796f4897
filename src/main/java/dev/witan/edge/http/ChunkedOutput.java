package dev.witan.edge.http;

import java.io.OutputStream;
import org.apache.pekko.util.ByteString;

/**
 * Collects a large answer in small arrays. Each is then freed as it is sent, and none is large
 * enough for the collector to round it up to whole regions.
 */
public final class ChunkedOutput extends OutputStream {
  public static final int BYTES = 32 << 10;

  private ByteString all = ByteString.emptyByteString();

  public static ByteString of(byte[] bytes) {
    if (bytes.length <= BYTES) return ByteString.fromArrayUnsafe(bytes);
    var pieces = new ChunkedOutput();
    pieces.write(bytes, 0, bytes.length);
    return pieces.all;
  }

  @Override
  public void write(int b) {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    for (int done = 0; done < length; done += BYTES)
      all = all.concat(ByteString.fromArray(bytes, offset + done, Math.min(BYTES, length - done)));
  }

  /** What has been written since the last call. */
  public ByteString take() {
    ByteString taken = all;
    all = ByteString.emptyByteString();
    return taken;
  }
}
