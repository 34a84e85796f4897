package dev.witan.cli.kv;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Terminal;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.etcd.KeyValue;
import java.util.HexFormat;
import java.util.function.UnaryOperator;
import picocli.CommandLine.ParseResult;

/**
 * Prints keys and values as etcdctl does, byte for byte, except that a terminal gets no control
 * character that it would obey. Lines gather until {@link #flush}.
 */
final class KeyPrinter {
  private static final int BUFFER_BYTES = 1 << 16;
  private static final ByteString NEWLINE = ByteString.copyFromUtf8("\n");

  private final Terminal terminal;
  private final boolean hex;
  private ByteString gathered = ByteString.EMPTY;

  KeyPrinter(ParseResult arguments, Terminal terminal) {
    this.terminal = terminal;
    hex = OptionValue.of("--hex", arguments, terminal).map(OptionValue::isOn).orElse(false);
  }

  void line(Object text) {
    add(ByteString.copyFromUtf8(text + "\n"));
  }

  void entry(KeyValue entry) {
    add(shown(entry.getKey(), MemberLog::escape).concat(NEWLINE));
    value(entry);
  }

  void value(KeyValue entry) {
    rawValue(entry);
    add(NEWLINE);
  }

  void rawValue(KeyValue entry) {
    add(shown(entry.getValue(), KeyPrinter::keepingLayout));
  }

  void flush() {
    terminal.write(gathered);
    gathered = ByteString.EMPTY;
  }

  private void add(ByteString bytes) {
    gathered = gathered.concat(bytes);
    if (gathered.size() > BUFFER_BYTES) flush();
  }

  private ByteString shown(ByteString bytes, UnaryOperator<String> escape) {
    if (hex)
      return ByteString.copyFromUtf8(
          HexFormat.of().withPrefix("\\x").formatHex(bytes.toByteArray()));
    if (!terminal.attended().out()) return bytes;
    return ByteString.copyFromUtf8(
        bytes.isValidUtf8() ? escape.apply(bytes.toStringUtf8()) : TextFormat.escapeBytes(bytes));
  }

  /** A value may be a document, with lines and tabs of its own. */
  private static String keepingLayout(String text) {
    return Splitter.on('\n')
        .splitToStream(text)
        .map(line -> Splitter.on('\t').splitToStream(line).map(MemberLog::escape))
        .map(cells -> cells.collect(joining("\t")))
        .collect(joining("\n"));
  }
}
