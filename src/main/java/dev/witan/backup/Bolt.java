package dev.witan.backup;

import static dev.witan.store.etcd.BoltFormat.BRANCH;
import static dev.witan.store.etcd.BoltFormat.BUCKET_HEADER_BYTES;
import static dev.witan.store.etcd.BoltFormat.CHECKED_META_BYTES;
import static dev.witan.store.etcd.BoltFormat.ELEMENT_BYTES;
import static dev.witan.store.etcd.BoltFormat.HEADER_BYTES;
import static dev.witan.store.etcd.BoltFormat.LEAF;
import static dev.witan.store.etcd.BoltFormat.MAGIC;
import static dev.witan.store.etcd.BoltFormat.VERSION;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import com.google.common.primitives.Longs;
import dev.witan.store.etcd.BoltFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the buckets of a bbolt file, which are B+trees of pages in little-endian order. Only its
 * two meta pages have checksums, so every offset is distrusted.
 */
final class Bolt {
  @FunctionalInterface
  interface Visitor {
    void visit(ByteBuffer key, ByteBuffer value) throws IOException;
  }

  record Entry(ByteBuffer key, ByteBuffer value) {}

  private record Meta(int pageBytes, long root, long pages, long transaction) {}

  private static final int MAX_DEPTH = 64;

  /** A node holds at least one whole value, which took at most a sixteenth of a member's heap. */
  private static final long MAX_PAGE_BYTES =
      Longs.constrainToRange(Runtime.getRuntime().maxMemory() / 4, 256 << 20, 1025 << 20);

  /** The sizes at which bbolt itself looks for the second meta page, with the powers between. */
  private static final int SMALLEST_PAGE_BYTES = 1 << 10;

  private static final int LARGEST_PAGE_BYTES = 16 << 20;

  private final FileChannel file;
  private final boolean hasTornMeta;
  private final Meta meta;
  private final Map<String, ByteBuffer> buckets = new TreeMap<>();

  Bolt(FileChannel file) throws IOException {
    this.file = file;
    List<Meta> whole = wholeMetas(file);
    hasTornMeta = whole.size() < 2;
    // Commits take turns at the two. One that was torn leaves the other.
    meta =
        whole.stream()
            .max(Comparator.comparingLong(Meta::transaction))
            .orElseThrow(() -> new IOException("both of its meta pages fail their checksums"));
    if (meta.pages() > file.size() / meta.pageBytes()) throw new IOException("it is cut short");
    var all = new Cursor(page(meta.root()));
    for (Entry bucket; (bucket = all.next()) != null; )
      buckets.put(UTF_8.decode(bucket.key()).toString(), bucket.value());
  }

  static boolean recognizes(FileChannel file) throws IOException {
    return (file.size() >= HEADER_BYTES + Integer.BYTES
            && read(file, HEADER_BYTES, Integer.BYTES).getInt() == MAGIC)
        || !wholeMetas(file).isEmpty();
  }

  /** If so, the commit that is read may be the one before the last. */
  boolean hasTornMeta() {
    return hasTornMeta;
  }

  Set<String> buckets() {
    return buckets.keySet();
  }

  /** In key order. A bucket that does not exist is empty. */
  void forEach(String name, Visitor visitor) throws IOException {
    Cursor entries = cursor(name);
    for (Entry entry; (entry = entries.next()) != null; ) visitor.visit(entry.key(), entry.value());
  }

  Cursor cursor(String name) throws IOException {
    ByteBuffer bucket = buckets.get(name);
    if (bucket == null) return new Cursor();
    long root = part(bucket, 0, BUCKET_HEADER_BYTES).order(LITTLE_ENDIAN).getLong();
    return new Cursor(
        root == 0
            ? part(bucket, BUCKET_HEADER_BYTES, bucket.limit() - BUCKET_HEADER_BYTES)
            : page(root));
  }

  /** Holds the pages from a root to one leaf. */
  final class Cursor {
    private record Place(ByteBuffer page, boolean branch, PrimitiveIterator.OfInt elements) {}

    private final Deque<Place> path = new ArrayDeque<>();
    private final BitSet seen = new BitSet();

    private Cursor() {}

    private Cursor(ByteBuffer root) throws IOException {
      enter(root);
    }

    @Nullable Entry next() throws IOException {
      while (!path.isEmpty()) {
        Place place = path.element();
        if (!place.elements().hasNext()) {
          path.pop();
          continue;
        }
        long at = HEADER_BYTES + (long) place.elements().nextInt() * ELEMENT_BYTES;
        ByteBuffer element = part(place.page(), at, ELEMENT_BYTES).order(LITTLE_ENDIAN);
        if (!place.branch()) {
          // Flags, then where the key lies from here, and the sizes of it and of the value after
          // it.
          long key = at + element.getInt(4);
          int keyBytes = element.getInt(8);
          return new Entry(
              part(place.page(), key, keyBytes),
              part(place.page(), key + keyBytes, element.getInt(12)));
        }
        long child = element.getLong(8);
        ByteBuffer below = page(child);
        if (path.size() > MAX_DEPTH || seen.get(Math.toIntExact(child)))
          throw new IOException("its pages form no tree");
        seen.set((int) child);
        enter(below);
      }
      return null;
    }

    private void enter(ByteBuffer page) throws IOException {
      ByteBuffer header = part(page, 0, HEADER_BYTES).order(LITTLE_ENDIAN);
      int kind = header.getShort(8);
      if (kind != LEAF && kind != BRANCH)
        throw new IOException("a bucket leads to a page that holds no keys");
      int count = Short.toUnsignedInt(header.getShort(10));
      path.push(new Place(page, kind == BRANCH, IntStream.range(0, count).iterator()));
    }
  }

  private ByteBuffer page(long id) throws IOException {
    if (id < 2 || id >= meta.pages())
      throw new IOException("it refers to a page that it does not have");
    ByteBuffer first = read(file, id * meta.pageBytes(), meta.pageBytes());
    long more = Integer.toUnsignedLong(first.getInt(12));
    long bytes = (1 + more) * meta.pageBytes();
    if (first.getLong(0) != id || id + more >= meta.pages() || bytes > MAX_PAGE_BYTES)
      throw new IOException("page " + id + " has a wrong header");
    return more == 0 ? first : read(file, id * meta.pageBytes(), (int) bytes);
  }

  private static List<Meta> wholeMetas(FileChannel file) throws IOException {
    Optional<Meta> first = meta(file, 0);
    Optional<Meta> second =
        first.isPresent() ? meta(file, first.get().pageBytes()) : findSecondMeta(file);
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  /** It lies one page in, and only the meta pages tell the size of a page. */
  private static Optional<Meta> findSecondMeta(FileChannel file) throws IOException {
    for (int size = SMALLEST_PAGE_BYTES; size <= LARGEST_PAGE_BYTES; size *= 2) {
      Optional<Meta> found = meta(file, size);
      if (found.isPresent() && found.get().pageBytes() == size) return found;
    }
    return Optional.empty();
  }

  private static Optional<Meta> meta(FileChannel file, long at) throws IOException {
    if (at + HEADER_BYTES + CHECKED_META_BYTES + Long.BYTES > file.size()) return Optional.empty();
    ByteBuffer bytes = read(file, at + HEADER_BYTES, CHECKED_META_BYTES + Long.BYTES);
    var found = new Meta(bytes.getInt(8), bytes.getLong(16), bytes.getLong(40), bytes.getLong(48));
    boolean sound =
        BoltFormat.checksum(bytes) == bytes.getLong(CHECKED_META_BYTES)
            && bytes.getInt(0) == MAGIC
            && bytes.getInt(4) == VERSION
            && found.pageBytes() >= HEADER_BYTES
            && found.pageBytes() <= MAX_PAGE_BYTES;
    return sound ? Optional.of(found) : Optional.empty();
  }

  private static ByteBuffer read(FileChannel file, long at, int length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    while (bytes.hasRemaining()) {
      if (file.read(bytes, at + bytes.position()) < 0) throw new IOException("it is cut short");
    }
    return bytes.flip();
  }

  /** In big-endian order, as etcd writes its own numbers. */
  private static ByteBuffer part(ByteBuffer page, long at, int length) throws IOException {
    if (at < 0 || length < 0 || at + length > page.limit())
      throw new IOException("an entry lies outside its page");
    return page.slice((int) at, length);
  }
}
