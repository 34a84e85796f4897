package dev.witan.edge;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.primitives.Ints;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.pekko.http.shaded.com.twitter.hpack.Decoder;
import org.apache.pekko.util.ByteString;

/**
 * Masks a malformed {@code :authority} in one connection's inbound bytes. Some etcd clients send a
 * whole URL there, which etcd ignores and Pekko answers by closing the connection.
 *
 * <p>The mask is as long as the original, so the two ends' header tables stay in step (RFC 7541,
 * section 4.1), and no table is needed here.
 */
final class AuthorityRepair {
  static final ByteString PREFACE_START = ByteString.fromString("PRI ");

  private static final int PADDED = 0x08;
  private static final int PRIORITY = 0x20;
  private static final int MAX_HELD_BYTES = 16_384;
  private static final int AUTHORITY_INDEX = 1;
  private static final Pattern HOST_AND_PORT =
      Pattern.compile("([\\w.-]+|\\[[\\p{XDigit}:.]+])(:\\d{1,5})?");

  private ByteString held = ByteString.emptyByteString();

  /** The bytes to pass before the next frame, or negative until the protocol is known. */
  private long passing = -1;

  /** The bytes that can go on. The start of a frame of headers is held back until it is whole. */
  ByteString accept(ByteString chunk) {
    ByteString input = held.concat(chunk);
    if (passing < 0 && input.length() >= PREFACE_START.length()) {
      passing =
          input.take(PREFACE_START.length()).equals(PREFACE_START)
              ? FrameScanner.PREFACE_BYTES
              : Long.MAX_VALUE;
    }
    ByteString output = ByteString.emptyByteString();
    int copied = 0;
    int at = 0;
    while (passing >= 0) {
      int passed = (int) Math.min(passing, input.length() - at);
      passing -= passed;
      at += passed;
      if (input.length() - at < FrameScanner.HEADER_BYTES) break;
      int size =
          FrameScanner.HEADER_BYTES
              + Ints.fromBytes((byte) 0, input.apply(at), input.apply(at + 1), input.apply(at + 2));
      if (input.apply(at + 3) != FrameScanner.HEADERS || size > MAX_HELD_BYTES) {
        passing = size;
        continue;
      }
      if (input.length() - at < size) break;
      Optional<ByteString> repaired = repair(input.slice(at, at + size).toByteBuffer());
      if (repaired.isPresent()) {
        output = output.concat(input.slice(copied, at)).concat(repaired.get());
        copied = at + size;
      }
      at += size;
    }
    held = input.drop(at);
    return output.concat(input.slice(copied, at));
  }

  private static Optional<ByteString> repair(ByteBuffer frame) {
    int flags = frame.get(4);
    try {
      frame.position(
          FrameScanner.HEADER_BYTES
              + ((flags & PADDED) == 0 ? 0 : 1)
              + ((flags & PRIORITY) == 0 ? 0 : 5));
      while (frame.hasRemaining()) {
        int start = frame.position();
        int first = frame.get(start);
        if ((first & 0x80) != 0 || (first & 0xe0) == 0x20) {
          // An indexed field, or a new size for the table.
          integer(frame, (first & 0x80) != 0 ? 7 : 5);
          continue;
        }
        int name = integer(frame, (first & 0x40) != 0 ? 6 : 4);
        if (name == 0) skipString(frame);
        skipString(frame);
        if (name == AUTHORITY_INDEX)
          return mask(
              ByteString.fromByteBuffer(frame.duplicate().rewind()), start, frame.position());
      }
      return Optional.empty();
    } catch (BufferUnderflowException | IllegalArgumentException | IOException malformed) {
      // Pekko judges what this cannot read.
      return Optional.empty();
    }
  }

  private static Optional<ByteString> mask(ByteString frame, int start, int end)
      throws IOException {
    var authority = new StringBuilder();
    new Decoder(MAX_HELD_BYTES, 4096)
        .decode(
            new ByteArrayInputStream(frame.slice(start, end).toArrayUnsafe()),
            (name, value, parsed, sensitive) -> authority.append(value));
    if (authority.isEmpty() || HOST_AND_PORT.matcher(authority).matches()) return Optional.empty();
    var payload = new ByteArrayOutputStream();
    payload.writeBytes(frame.slice(FrameScanner.HEADER_BYTES, start + 1).toArrayUnsafe());
    writeLength(payload, authority.length());
    payload.writeBytes("_".repeat(authority.length()).getBytes(ISO_8859_1));
    payload.writeBytes(frame.drop(end).toArrayUnsafe());
    ByteString length = ByteString.fromArrayUnsafe(Ints.toByteArray(payload.size())).drop(1);
    return Optional.of(
        length
            .concat(frame.slice(3, FrameScanner.HEADER_BYTES))
            .concat(ByteString.fromArrayUnsafe(payload.toByteArray())));
  }

  private static void skipString(ByteBuffer block) {
    int length = integer(block, 7);
    block.position(block.position() + length);
  }

  /** RFC 7541, section 5.1. */
  private static int integer(ByteBuffer block, int prefixBits) {
    int full = (1 << prefixBits) - 1;
    int value = block.get() & full;
    if (value < full) return value;
    for (int shift = 0; shift < 28; shift += 7) {
      int next = block.get();
      value += (next & 0x7f) << shift;
      if (next >= 0) return value;
    }
    throw new IllegalArgumentException("The integer is too large");
  }

  private static void writeLength(ByteArrayOutputStream block, int length) {
    block.write(Math.min(length, 0x7f));
    if (length < 0x7f) return;
    int rest = length - 0x7f;
    for (; rest >= 0x80; rest >>= 7) block.write(rest | 0x80);
    block.write(rest);
  }
}
