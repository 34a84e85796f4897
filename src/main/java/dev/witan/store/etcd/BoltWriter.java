package dev.witan.store.etcd;

import static com.google.common.base.Preconditions.checkState;
import static dev.witan.store.etcd.BoltFormat.BRANCH;
import static dev.witan.store.etcd.BoltFormat.BUCKET_HEADER_BYTES;
import static dev.witan.store.etcd.BoltFormat.CHECKED_META_BYTES;
import static dev.witan.store.etcd.BoltFormat.ELEMENT_BYTES;
import static dev.witan.store.etcd.BoltFormat.HEADER_BYTES;
import static dev.witan.store.etcd.BoltFormat.LEAF;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.CountingOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes a bbolt file from front to back, and holds one node for each level of a tree. A node comes
 * after its children, so the root is last. The file's first page names that, so the entries are
 * given twice: to count the pages, for which no value is asked, and then to write them.
 */
final class BoltWriter {
  static final int PAGE_BYTES = 4096;

  /** A node may fill several pages. In one, values of a few KiB would leave half of it empty. */
  private static final int NODE_BYTES = 8 * PAGE_BYTES;

  /** After the two meta pages and the list of free ones. */
  private static final int FIRST_NODE = 3;

  private static final int IS_BUCKET = 1;
  private static final byte[] ZEROS = new byte[PAGE_BYTES];

  @FunctionalInterface
  interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  @FunctionalInterface
  interface Entries {
    void putInto(Tree bucket) throws IOException;
  }

  /** What the meta pages say. */
  record Plan(long root, long pages) {}

  /** In a branch it has a child, and no value. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Element(byte[] key, int size, Content value, long child) {
    long bytes() {
      return (long) ELEMENT_BYTES + key.length + size;
    }
  }

  private final @Nullable CountingOutputStream out;
  private final Map<String, Long> roots = new TreeMap<>();
  private long nextPage = FIRST_NODE;

  private BoltWriter(@Nullable CountingOutputStream out) {
    this.out = out;
  }

  static BoltWriter counting() {
    return new BoltWriter(null);
  }

  static BoltWriter to(OutputStream stream, Plan plan) throws IOException {
    var out = new CountingOutputStream(stream);
    for (int page = 0; page < 2; page++) {
      ByteBuffer meta = ByteBuffer.allocate(CHECKED_META_BYTES + Long.BYTES).order(LITTLE_ENDIAN);
      // No flags, no sequence, the free list in page 2, and the page's number as its commit.
      meta.putInt(BoltFormat.MAGIC).putInt(BoltFormat.VERSION).putInt(PAGE_BYTES).putInt(0);
      meta.putLong(plan.root()).putLong(0).putLong(2).putLong(plan.pages()).putLong(page);
      out.write(header(page, BoltFormat.META, 0, 1).array());
      out.write(meta.putLong(BoltFormat.checksum(meta)).array());
      pad(out);
    }
    out.write(header(2, BoltFormat.FREE_LIST, 0, 1).array());
    pad(out);
    return new BoltWriter(out);
  }

  boolean isCounting() {
    return out == null;
  }

  void bucket(String name, Entries entries) throws IOException {
    var tree = new Tree(0);
    entries.putInto(tree);
    roots.put(name, tree.end());
  }

  Plan finish() throws IOException {
    var buckets = new Tree(IS_BUCKET);
    for (Map.Entry<String, Long> bucket : roots.entrySet()) {
      ByteBuffer value = ByteBuffer.allocate(BUCKET_HEADER_BYTES).order(LITTLE_ENDIAN);
      buckets.put(bucket.getKey().getBytes(UTF_8), value.putLong(bucket.getValue()).array());
    }
    long root = buckets.end();
    return new Plan(root, nextPage);
  }

  /** Takes its entries in the order of their keys, as unsigned bytes. */
  final class Tree {
    private final int flags;
    private final List<Level> levels = new ArrayList<>(List.of(new Level(0)));

    private Tree(int flags) {
      this.flags = flags;
    }

    void put(byte[] key, byte[] value) throws IOException {
      put(key, value.length, to -> to.write(value));
    }

    void put(byte[] key, int size, Content value) throws IOException {
      levels.get(0).add(new Element(key, size, value, 0));
    }

    /** Returns the root's page. */
    private long end() throws IOException {
      for (int depth = 0; depth < levels.size() - 1; depth++) {
        Level level = levels.get(depth);
        level.passUp(level.waiting.size());
      }
      Level top = levels.get(levels.size() - 1);
      return write(top.waiting, top.depth == 0, flags);
    }

    private final class Level {
      private final int depth;
      private final List<Element> waiting = new ArrayList<>();
      private long bytes;

      Level(int depth) {
        this.depth = depth;
      }

      void add(Element next) throws IOException {
        // bbolt panics at a branch with one child, so one stays behind for the last to join.
        int kept = depth == 0 ? 0 : 1;
        if (HEADER_BYTES + bytes + next.bytes() > NODE_BYTES && waiting.size() > 2 * kept)
          passUp(waiting.size() - kept);
        waiting.add(next);
        bytes += next.bytes();
      }

      void passUp(int count) throws IOException {
        List<Element> node = waiting.subList(0, count);
        var link = new Element(node.get(0).key(), 0, to -> {}, write(node, depth == 0, flags));
        node.clear();
        bytes = waiting.isEmpty() ? 0 : waiting.get(0).bytes();
        if (levels.size() == depth + 1) levels.add(new Level(depth + 1));
        levels.get(depth + 1).add(link);
      }
    }
  }

  /** Returns the node's page. */
  private long write(List<Element> node, boolean leaf, int flags) throws IOException {
    long page = nextPage;
    long bytes = HEADER_BYTES + node.stream().mapToLong(Element::bytes).sum();
    long pages = (bytes + PAGE_BYTES - 1) / PAGE_BYTES;
    nextPage += pages;
    if (out == null) return page;

    out.write(header(page, leaf ? LEAF : BRANCH, node.size(), pages).array());
    ByteBuffer table = ByteBuffer.allocate(node.size() * ELEMENT_BYTES).order(LITTLE_ENDIAN);
    int dataAt = table.capacity();
    for (Element element : node) {
      int distance = dataAt - table.position();
      if (leaf)
        table.putInt(flags).putInt(distance).putInt(element.key().length).putInt(element.size());
      else table.putInt(distance).putInt(element.key().length).putLong(element.child());
      dataAt += element.key().length + element.size();
    }
    out.write(table.array());
    for (Element element : node) {
      out.write(element.key());
      element.value().writeTo(out);
    }
    checkState(out.getCount() == page * PAGE_BYTES + bytes, "A value has not its stated size");
    pad(out);
    return page;
  }

  private static ByteBuffer header(long page, int kind, int elements, long pages) {
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).order(LITTLE_ENDIAN);
    return header
        .putLong(page)
        .putShort((short) kind)
        .putShort((short) elements)
        .putInt((int) (pages - 1));
  }

  private static void pad(CountingOutputStream out) throws IOException {
    out.write(ZEROS, 0, Math.floorMod(-out.getCount(), PAGE_BYTES));
  }
}
