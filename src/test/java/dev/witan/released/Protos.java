package dev.witan.released;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import java.util.stream.Stream;

/**
 * A proto file as lines of a {@link Baseline}. Names count in stored and peer messages too, though
 * they are not sent: nothing else shows that two fields of one type have swapped their numbers.
 */
final class Protos {
  private Protos() {}

  static Stream<String> promises(FileDescriptor file) {
    return Streams.concat(
        file.getMessageTypes().stream().flatMap(Protos::message),
        file.getEnumTypes().stream().flatMap(Protos::values),
        file.getServices().stream()
            .flatMap(service -> service.getMethods().stream())
            .map(Protos::rpc));
  }

  private static Stream<String> message(Descriptor message) {
    return Streams.concat(
        Stream.of(message.getFullName() + ": message"),
        message.getFields().stream().map(Protos::field),
        message.getNestedTypes().stream().flatMap(Protos::message),
        message.getEnumTypes().stream().flatMap(Protos::values));
  }

  private static String field(FieldDescriptor field) {
    String type =
        switch (field.getType()) {
          case MESSAGE -> field.getMessageType().getFullName();
          case ENUM -> field.getEnumType().getFullName();
          default -> Ascii.toLowerCase(field.getType().name());
        };
    return "%s: %s%s %s = %d"
        .formatted(
            field.getContainingType().getFullName(),
            label(field),
            type,
            field.getName(),
            field.getNumber());
  }

  private static String label(FieldDescriptor field) {
    OneofDescriptor oneof = field.getRealContainingOneof();
    if (oneof != null) return "oneof " + oneof.getName() + " ";
    if (field.isRepeated()) return "repeated ";
    return field.toProto().getProto3Optional() ? "optional " : "";
  }

  private static Stream<String> values(EnumDescriptor type) {
    return type.getValues().stream()
        .map(
            value ->
                "%s: %s = %d".formatted(type.getFullName(), value.getName(), value.getNumber()));
  }

  private static String rpc(MethodDescriptor rpc) {
    return "%s: rpc (%s%s) returns (%s%s)"
        .formatted(
            rpc.getFullName(),
            rpc.isClientStreaming() ? "stream " : "",
            rpc.getInputType().getFullName(),
            rpc.isServerStreaming() ? "stream " : "",
            rpc.getOutputType().getFullName());
  }
}
