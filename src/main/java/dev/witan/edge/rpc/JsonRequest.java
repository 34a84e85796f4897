package dev.witan.edge.rpc;

import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import com.google.protobuf.Duration;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.Durations;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.store.kv.StoreErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.text.ParseException;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Reads a request by protobuf's JSON mapping, and refuses a value that does not fit its field.
 * Protobuf's own parser converts such a value: it reads the number 8080 as base64, and an unknown
 * enum name as the default.
 */
final class JsonRequest {
  /** As many as protobuf parses from bytes. */
  private static final int MAX_LEVELS = 100;

  /** Bounded, because a huge exponent takes minutes to work out. */
  private static final Pattern NUMBER =
      Pattern.compile("-?\\d{1,40}(\\.\\d{1,40})?([eE][+-]?\\d{1,2})?");

  /** The base64 command wraps its lines, and etcd accepts that. */
  private static final CharMatcher LINE_BREAK = CharMatcher.anyOf("\r\n");

  private final JsonReader in;
  private final boolean skipsUnknownFields;

  private JsonRequest(String json, boolean skipsUnknownFields) {
    in = new JsonReader(new StringReader(json));
    in.setStrictness(Strictness.STRICT);
    this.skipsUnknownFields = skipsUnknownFields;
  }

  static Result<Message> parse(String json, Message prototype, boolean skipsUnknownFields) {
    var request = new JsonRequest(json, skipsUnknownFields);
    try {
      return Result.ok(
          request.in.peek() == JsonToken.NULL
              ? prototype
              : request.message(prototype.newBuilderForType(), 1));
    } catch (RpcException refused) {
      return Result.failed(refused.error());
    } catch (IOException syntax) {
      // Gson's advice is for the programmer of the server.
      return Result.failed(
          EdgeErrors.malformedJson(
              String.valueOf(syntax.getMessage()).replaceFirst("^Use JsonReader.* accept ", "")));
    }
  }

  private Message message(Message.Builder message, int level) throws IOException {
    if (level > MAX_LEVELS) throw new RpcException(StoreErrors.NESTED_TOO_DEEPLY);
    if (in.peek() != JsonToken.BEGIN_OBJECT) throw refusal(in.getPath(), "must be an object");
    Map<FieldDescriptor, String> spellings = new HashMap<>();
    in.beginObject();
    while (in.hasNext()) {
      String name = in.nextName();
      Optional<FieldDescriptor> field = named(name, message.getDescriptorForType());
      if (field.isPresent()) {
        String first = spellings.computeIfAbsent(field.get(), unused -> name);
        if (!first.equals(name)) throw refusal(in.getPath(), "repeats " + first);
        set(message, field.get(), level);
      } else if (skipsUnknownFields) {
        in.skipValue();
      } else {
        throw new RpcException(
            EdgeErrors.malformedJson(
                "unknown field: %s is not in %s"
                    .formatted(name, message.getDescriptorForType().getName())));
      }
    }
    in.endObject();
    return message.build();
  }

  private static Optional<FieldDescriptor> named(String name, Descriptor type) {
    return type.getFields().stream()
        .filter(field -> field.getName().equals(name) || field.getJsonName().equals(name))
        .findFirst();
  }

  private void set(Message.Builder message, FieldDescriptor field, int level) throws IOException {
    // As in etcd, the last of two values under one name counts.
    message.clearField(field);
    OneofDescriptor choice = field.getRealContainingOneof();
    if (in.peek() == JsonToken.NULL) {
      in.nextNull();
    } else if (choice != null && message.hasOneof(choice)) {
      throw refusal(
          in.getPath(), "cannot go with " + message.getOneofFieldDescriptor(choice).getName());
    } else if (field.isRepeated()) {
      if (in.peek() != JsonToken.BEGIN_ARRAY) throw refusal(in.getPath(), "must be an array");
      in.beginArray();
      while (in.hasNext()) message.addRepeatedField(field, value(message, field, level));
      in.endArray();
    } else {
      message.setField(field, value(message, field, level));
    }
  }

  private Object value(Message.Builder parent, FieldDescriptor field, int level)
      throws IOException {
    return switch (field.getType()) {
      case MESSAGE ->
          field.getMessageType().equals(Duration.getDescriptor())
              ? duration()
              : message(parent.newBuilderForField(field), level + 1);
      case BOOL -> bool();
      case STRING -> string("a string");
      case BYTES -> bytes();
      case ENUM -> constant(field.getEnumType());
      case INT32, SINT32, SFIXED32 -> integer(Integer.SIZE, true).intValue();
      case UINT32, FIXED32 -> integer(Integer.SIZE, false).intValue();
      case INT64, SINT64, SFIXED64 -> integer(Long.SIZE, true).longValue();
      case UINT64, FIXED64 -> integer(Long.SIZE, false).longValue();
      case FLOAT, DOUBLE, GROUP -> throw new AssertionError("No request has a " + field.getType());
    };
  }

  private boolean bool() throws IOException {
    if (in.peek() != JsonToken.BOOLEAN) throw refusal(in.getPath(), "must be true or false");
    return in.nextBoolean();
  }

  private String string(String expected) throws IOException {
    if (in.peek() != JsonToken.STRING) throw refusal(in.getPath(), "must be " + expected);
    return in.nextString();
  }

  private ByteString bytes() throws IOException {
    String expected = "a string in base64";
    String text = LINE_BREAK.removeFrom(string(expected)).replace('-', '+').replace('_', '/');
    try {
      return UnsafeByteOperations.unsafeWrap(Base64.getDecoder().decode(text));
    } catch (IllegalArgumentException e) {
      throw wrongValue(expected);
    }
  }

  private Duration duration() throws IOException {
    String expected = "a string of seconds, such as \"1.5s\"";
    try {
      return Durations.parse(string(expected));
    } catch (ParseException | IllegalArgumentException e) {
      throw wrongValue(expected);
    }
  }

  private EnumValueDescriptor constant(EnumDescriptor type) throws IOException {
    // An unknown number goes on to the handler, as it does over gRPC.
    if (in.peek() == JsonToken.NUMBER)
      return type.findValueByNumberCreatingIfUnknown(integer(Integer.SIZE, true).intValue());
    String expected =
        type.getValues().stream()
            .map(EnumValueDescriptor::getName)
            .collect(joining(", ", "one of ", ""));
    EnumValueDescriptor named = type.findValueByName(string(expected));
    if (named == null) throw wrongValue(expected);
    return named;
  }

  private BigInteger integer(int bits, boolean signed) throws IOException {
    String expected = (signed ? "an integer of " : "an unsigned integer of ") + bits + " bits";
    String text = in.peek() == JsonToken.NUMBER ? in.nextString() : string(expected);
    if (!NUMBER.matcher(text).matches()) throw wrongValue(expected);
    BigDecimal number = new BigDecimal(text).stripTrailingZeros();
    BigInteger whole = number.toBigInteger();
    boolean fits =
        signed ? whole.bitLength() < bits : whole.signum() >= 0 && whole.bitLength() <= bits;
    if (number.scale() > 0 || !fits) throw wrongValue(expected);
    return whole;
  }

  /** About the value that was read last. */
  private RpcException wrongValue(String expected) {
    return refusal(in.getPreviousPath(), "must be " + expected);
  }

  private static RpcException refusal(String path, String problem) {
    String field = path.equals("$") ? "the body" : path.substring("$.".length());
    return new RpcException(EdgeErrors.malformedJsonField(field, problem));
  }
}
