package dev.witan.cli.kv;

import static dev.witan.cli.shell.Syntax.option;
import static dev.witan.cli.shell.Syntax.toggle;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Usage;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;

/** The flags and help of the commands on keys, which are etcdctl's but for {@code --raw}. */
public final class KeyFlags {
  private static final String RANGE = "With END, it takes the keys from KEY up to but without END.";

  private KeyFlags() {}

  public static CommandLine get() {
    return new Usage("get", "KEY", "[END]")
        .about("Print each key on one line, and its value on the next.", RANGE)
        .flags(prefix(), fromKey())
        .flags(
            option("--rev", "REVISION", "Read the store as it was then."),
            option("--limit", "N", "Print at most so many keys."),
            option("--sort-by", "key|create|modify|version|value", "Default: key"),
            option("--order", "ascend|descend", "Default: ascend"),
            option("--consistency", "l|s", "s needs no quorum, and may be stale. Default: l"),
            toggle("--keys-only", "Leave the values out."),
            toggle("--print-value-only", "Leave the keys out."),
            toggle("--count-only", "Print only how many keys there are."),
            toggle("--raw", "Print one key's value alone, with no newline after it."),
            hex())
        .asClient()
        .examples(
            "witan get greeting",
            "witan get /app/ --prefix --keys-only --limit 20",
            "witan get logo --raw > logo.png")
        .exit(Exit.OK, "Read, even if there is no such key")
        .exit(Exit.FAILED, "Could not read")
        .exit(Exit.FOUND_FAULTS, "With --raw, there is no such key")
        .syntax();
  }

  public static CommandLine put() {
    return new Usage("put", "KEY", "[VALUE]")
        .about("Write a key. Without VALUE, the value is all of standard input, byte for byte.")
        .flags(
            option("--lease", "ID", "The lease, in hex, with which the key ends."),
            toggle("--ignore-lease", "Keep the key's lease."),
            toggle("--ignore-value", "Keep the key's value."),
            previous(),
            hex())
        .asClient()
        .examples("witan put greeting hello", "witan put logo < logo.png", "witan put -- t -5")
        .exit(Exit.OK, "Written")
        .exit(Exit.FAILED, "Not written")
        .exit(Exit.IN_DOUBT, "It may have been written, or may yet be")
        .syntax();
  }

  public static CommandLine del() {
    return new Usage("del", "KEY", "[END]")
        .about("Delete keys, and print how many there were.", RANGE)
        .flags(prefix(), fromKey(), previous(), hex())
        .asClient()
        .examples("witan del greeting", "witan del /app/ --prefix --prev-kv")
        .exit(Exit.OK, "Deleted, even if there was no such key")
        .exit(Exit.FAILED, "Not deleted")
        .exit(Exit.IN_DOUBT, "They may have been deleted, or may yet be")
        .syntax();
  }

  public static CommandLine watch() {
    return new Usage("watch", "KEY", "[END]")
        .about(
            "Print each change as three lines: PUT or DELETE, the key, and the value.",
            "If its member fails, it goes on at another of --endpoints, and misses nothing.",
            RANGE)
        .flags(prefix(), fromKey())
        .flags(option("--rev", "REVISION", "The first revision to print."), previous(), hex())
        .asClient()
        .examples("witan watch greeting", "witan watch /app/ --prefix --rev 1 --json")
        .exit(Exit.FAILED, "Could not begin, or could not go on without a gap")
        .exit(Exit.INTERRUPTED, "Interrupted")
        .exit(Exit.CLOSED_PIPE, "The reader of its output has gone")
        .syntax();
  }

  private static OptionSpec prefix() {
    return toggle("--prefix", "Take every key that begins with KEY.");
  }

  private static OptionSpec fromKey() {
    return toggle("--from-key", "Take KEY and every key after it.");
  }

  private static OptionSpec previous() {
    return toggle("--prev-kv", "Also print what was there before.");
  }

  private static OptionSpec hex() {
    return toggle("--hex", "Print keys and values in hex.");
  }
}
