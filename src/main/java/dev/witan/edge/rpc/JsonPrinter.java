package dev.witan.edge.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.witan.edge.http.ChunkedOutput;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Predicate;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/** Prints one message bit by bit, as {@link JsonEncoding} prints a whole one. */
final class JsonPrinter implements AnswerFormat.Writer {
  private final String closing;

  /** For each message that has begun, the fields that follow its children. */
  private final Deque<String> tails = new ArrayDeque<>();

  private StringBuilder text;
  private boolean afterSibling;

  JsonPrinter(String opening, String closing) {
    this.closing = closing;
    text = new StringBuilder(opening);
  }

  @Override
  public void begin(
      @Nullable FieldDescriptor in, long size, Message head, FieldDescriptor children) {
    String before = fieldsOf(head, field -> field.getNumber() < children.getNumber());
    String after = fieldsOf(head, field -> field.getNumber() > children.getNumber());
    tails.push(after.isEmpty() ? "" : "," + after);
    text.append(afterSibling ? ",{" : "{")
        .append(before)
        .append(before.isEmpty() ? "\"" : ",\"")
        .append(children.getName())
        .append(children.isRepeated() ? "\":[" : "\":");
    afterSibling = false;
  }

  @Override
  public void message(@Nullable FieldDescriptor in, Message whole) {
    if (afterSibling) text.append(',');
    text.append(JsonEncoding.print(whole));
    afterSibling = true;
  }

  @Override
  public void end(FieldDescriptor children) {
    text.append(children.isRepeated() ? "]" : "").append(tails.pop()).append('}');
    afterSibling = true;
  }

  @Override
  public ByteString take(boolean last) {
    byte[] bytes = text.append(last ? closing : "").toString().getBytes(UTF_8);
    text = new StringBuilder();
    return ChunkedOutput.of(bytes);
  }

  private static String fieldsOf(Message head, Predicate<FieldDescriptor> wanted) {
    Message.Builder part = head.toBuilder();
    head.getAllFields().keySet().stream().filter(wanted.negate()).forEach(part::clearField);
    String whole = JsonEncoding.print(part.build());
    return whole.substring(1, whole.length() - 1);
  }
}
