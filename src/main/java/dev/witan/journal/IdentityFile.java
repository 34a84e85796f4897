package dev.witan.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import dev.witan.journal.DataDirectory.Owner;
import dev.witan.journal.DataDirectory.Standing;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The text file that says whose directory this is. */
record IdentityFile(int format, long incarnation, Optional<Owner> owner) {
  static final String FILE = "witan.identity";

  /**
   * Format 2 has the values in RocksDB. It is noted before any file is migrated, which keeps out
   * programs that would not see the new snapshots, or would pass over entries that they do not
   * know.
   */
  private static final int FORMAT = 2;

  private static final int MAX_BYTES = 1 << 20;

  /** That of a restored directory until its first start, so that each copy gets its own. */
  static final IdentityFile WITHOUT_INCARNATION = new IdentityFile(0, Optional.empty());

  IdentityFile(long incarnation, Optional<Owner> owner) {
    this(FORMAT, incarnation, owner);
  }

  /** In today's format, and with an incarnation. */
  IdentityFile readyToRun() {
    if (incarnation != 0) return new IdentityFile(incarnation, owner);
    long random = new SecureRandom().longs().filter(n -> n != 0).findFirst().orElseThrow();
    return new IdentityFile(random, Optional.empty());
  }

  void write(Path directory) throws IOException {
    Disk.replace(directory, FILE, text().getBytes(UTF_8));
  }

  static IdentityFile read(Path directory) throws IOException, StorageException {
    Map<String, String> fields;
    try (InputStream in = Files.newInputStream(directory.resolve(FILE))) {
      fields = fields(new String(in.readNBytes(MAX_BYTES), UTF_8));
    }
    // Before the checksum, which a later format may compute in another way.
    Integer format = Ints.tryParse(fields.getOrDefault("format", ""));
    if (format != null && format > FORMAT) {
      throw new StorageException(
          ("The data directory %s has format %d, and this version of Witan reads only up to format %d."
                  + " Run the newer version that wrote it.")
              .formatted(directory, format, FORMAT));
    }
    return parse(fields)
        .filter(identity -> fields(identity.text()).equals(fields))
        .orElseThrow(() -> StorageException.damaged(directory, FILE + " fails its checksum"));
  }

  private String text() {
    String text = "format: " + format + "\nincarnation: %016x\n".formatted(incarnation);
    if (owner.isPresent()) {
      Owner claim = owner.get();
      text +=
          "name: %s\nmember: %016x\ncluster: %016x\n"
              .formatted(
                  URLEncoder.encode(claim.name(), UTF_8), claim.memberId(), claim.clusterId());
      if (claim.standing() != Standing.MEMBER) text += "standing: " + claim.standing() + "\n";
    }
    return text + "checksum: %08x\n".formatted(Hashing.crc32c().hashString(text, UTF_8).asInt());
  }

  private static Map<String, String> fields(String text) {
    Map<String, String> fields = new HashMap<>();
    for (String line : Splitter.on('\n').trimResults().omitEmptyStrings().split(text)) {
      int colon = line.indexOf(':');
      fields.put(line.substring(0, Math.max(colon, 0)).strip(), line.substring(colon + 1).strip());
    }
    return fields;
  }

  private static Optional<IdentityFile> parse(Map<String, String> fields) {
    try {
      Standing standing = Standing.valueOf(fields.getOrDefault("standing", "MEMBER"));
      Optional<Owner> owner =
          Optional.ofNullable(fields.get("name"))
              .map(name -> URLDecoder.decode(name, UTF_8))
              .map(
                  name -> new Owner(name, hex(fields, "member"), hex(fields, "cluster"), standing));
      int format = Integer.parseInt(fields.getOrDefault("format", ""));
      return Optional.of(new IdentityFile(format, hex(fields, "incarnation"), owner));
    } catch (IllegalArgumentException malformed) {
      return Optional.empty();
    }
  }

  private static long hex(Map<String, String> fields, String key) {
    return Long.parseUnsignedLong(fields.getOrDefault(key, ""), 16);
  }
}
