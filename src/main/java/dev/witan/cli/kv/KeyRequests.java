package dev.witan.cli.kv;

import static dev.witan.cli.shell.Syntax.isOn;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.protobuf.ByteString;
import dev.witan.api.Keys;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.WatchCreateRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.ParseResult;

/** Reads the arguments of a command on keys into its request. */
record KeyRequests(ParseResult arguments) {
  /** More than any member takes, so that endless input is refused before it fills the heap. */
  private static final int MAX_VALUE_MIB = 32;

  private static final ByteString ZERO = ByteString.copyFrom(new byte[1]);

  private static final Map<String, SortTarget> TARGETS =
      ImmutableMap.of(
          "key", SortTarget.KEY,
          "create", SortTarget.CREATE,
          "modify", SortTarget.MOD,
          "version", SortTarget.VERSION,
          "value", SortTarget.VALUE);
  private static final Map<String, SortOrder> ORDERS =
      ImmutableMap.of("ascend", SortOrder.ASCEND, "descend", SortOrder.DESCEND);
  private static final Map<String, Boolean> SERIALIZABLE = ImmutableMap.of("l", false, "s", true);

  private record Span(ByteString key, ByteString end) {}

  RangeRequest range() {
    atMostOneOf("--keys-only", "--print-value-only", "--count-only", "--raw");
    Span span = span();
    if (isOn(arguments, "--raw") && !span.end().isEmpty())
      throw new UsageException("--raw is for one key. For several, use --print-value-only.");
    SortTarget target = choice("--sort-by", TARGETS, SortTarget.KEY);
    // Without an order, the protocol applies the limit first and sorts what is left.
    SortOrder usual = target == SortTarget.KEY ? SortOrder.NONE : SortOrder.ASCEND;
    return RangeRequest.newBuilder()
        .setKey(span.key())
        .setRangeEnd(span.end())
        .setRevision(number("--rev"))
        .setLimit(number("--limit"))
        .setSortTarget(target)
        .setSortOrder(choice("--order", ORDERS, usual))
        .setSerializable(choice("--consistency", SERIALIZABLE, false))
        .setKeysOnly(isOn(arguments, "--keys-only"))
        .setCountOnly(isOn(arguments, "--count-only"))
        .build();
  }

  PutRequest put(Terminal terminal) {
    return PutRequest.newBuilder()
        .setKey(oneKey())
        .setLease(lease())
        .setPrevKv(isOn(arguments, "--prev-kv"))
        .setIgnoreLease(isOn(arguments, "--ignore-lease"))
        .setIgnoreValue(isOn(arguments, "--ignore-value"))
        .setValue(value(terminal))
        .build();
  }

  DeleteRangeRequest delete() {
    // A script's unset variable would otherwise empty the store.
    if (isOn(arguments, "--prefix") && operands().get(0).isEmpty())
      throw new UsageException(
          "The prefix is empty, which means every key. If you mean that, run witan del '' --from-key.");
    Span span = span();
    return DeleteRangeRequest.newBuilder()
        .setKey(span.key())
        .setRangeEnd(span.end())
        .setPrevKv(isOn(arguments, "--prev-kv"))
        .build();
  }

  WatchCreateRequest watch() {
    Span span = span();
    return WatchCreateRequest.newBuilder()
        .setKey(span.key())
        .setRangeEnd(span.end())
        .setStartRevision(number("--rev"))
        .setPrevKv(isOn(arguments, "--prev-kv"))
        .build();
  }

  private Span span() {
    atMostOneOf("--prefix", "--from-key");
    List<ByteString> operands = operands();
    if (!isOn(arguments, "--prefix") && !isOn(arguments, "--from-key"))
      return new Span(oneKey(), operands.size() == 2 ? operands.get(1) : ByteString.EMPTY);
    if (operands.size() == 2)
      throw new UsageException("END does not go with --prefix or --from-key. Leave one out.");
    ByteString key = operands.get(0);
    if (key.isEmpty()) return new Span(ZERO, ZERO);
    if (isOn(arguments, "--from-key")) return new Span(key, ZERO);
    return new Span(key, ByteString.copyFrom(Keys.prefix(key.toStringUtf8()).end().toArray()));
  }

  private ByteString oneKey() {
    ByteString key = operands().get(0);
    if (key.isEmpty()) throw new UsageException("The key is empty. Give at least one character.");
    return key;
  }

  private ByteString value(Terminal terminal) {
    boolean given = operands().size() == 2;
    if (!isOn(arguments, "--ignore-value")) return given ? operands().get(1) : input(terminal);
    if (given) throw new UsageException("VALUE does not go with --ignore-value. Leave one out.");
    return ByteString.EMPTY;
  }

  private static ByteString input(Terminal terminal) {
    if (terminal.attended().in()) terminal.note("Type the value, and end it with Ctrl-D.");
    byte[] value;
    try {
      value = terminal.in().readNBytes((MAX_VALUE_MIB << 20) + 1);
    } catch (IOException e) {
      throw new UsageException("Cannot read the value from standard input: " + e.getMessage());
    }
    if (value.length > MAX_VALUE_MIB << 20)
      throw new UsageException(
          "Standard input has more than %d MiB. Put a smaller value.".formatted(MAX_VALUE_MIB));
    // A producer that failed would otherwise wipe the value.
    if (value.length == 0)
      throw new UsageException(
          "There is no VALUE, and standard input is empty. For an empty value, pass ''.");
    return ByteString.copyFrom(value);
  }

  private List<ByteString> operands() {
    List<String> operands = Usage.operands(arguments);
    // The JVM has put this in place of bytes that it could not decode, so they are lost.
    if (operands.stream().anyMatch(text -> text.contains("\uFFFD")))
      throw new UsageException(
          "An argument is not text in this locale. Set LC_ALL=C.UTF-8, and give a binary value on standard input.");
    return operands.stream().map(ByteString::copyFromUtf8).toList();
  }

  private long lease() {
    var lease = OptionValue.ofFlag("--lease", arguments, 0);
    if (!lease.text().strip().matches("\\p{XDigit}{1,16}"))
      throw lease.invalid("Give the lease's id in hex, as etcdctl lease grant prints it.");
    return Long.parseUnsignedLong(lease.text().strip(), 16);
  }

  private long number(String flag) {
    return OptionValue.ofFlag(flag, arguments, 0).longIn(0, Long.MAX_VALUE);
  }

  private <T> T choice(String flag, Map<String, T> choices, T fallback) {
    String text = arguments.matchedOptionValue(flag, "");
    T choice = text.isEmpty() ? fallback : choices.get(Ascii.toLowerCase(text.strip()));
    if (choice == null)
      throw new OptionValue(text, flag)
          .invalid("Use one of: " + String.join(", ", choices.keySet()) + ".");
    return choice;
  }

  private void atMostOneOf(String... toggles) {
    List<String> on = Stream.of(toggles).filter(toggle -> isOn(arguments, toggle)).toList();
    if (on.size() > 1)
      throw new UsageException(
          "%s does not go with %s. Leave one out.".formatted(on.get(0), on.get(1)));
  }
}
