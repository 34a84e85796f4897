package dev.witan.cli.shell;

import com.google.common.base.Ascii;
import com.google.common.primitives.UnsignedLong;
import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import java.util.Base64;
import java.util.List;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** Results as JSON, and the flags that ask for it in Witan's spelling and in etcdctl's. */
public final class Json {
  private Json() {}

  public static List<OptionSpec> options() {
    return List.of(
        Syntax.toggle("--json", "Print the result as JSON."),
        Syntax.option("--write-out", "simple|table|json", "With json, the same as --json.")
            .toBuilder()
            .names("-w", "--write-out")
            .build());
  }

  public static boolean isWanted(ParseResult arguments, Terminal terminal) {
    if (arguments.hasMatchedOption("--json")) return Syntax.isOn(arguments, "--json");
    return OptionValue.of("--write-out", arguments, terminal).map(Json::isJson).orElse(false);
  }

  /** Records become objects, with their fields' names in snake case. */
  public static String of(Object result) {
    return gson().toJson(result);
  }

  /** The same, as a part of a larger result. */
  public static JsonElement tree(Object result) {
    return gson().toJsonTree(result);
  }

  private static Gson gson() {
    return new GsonBuilder()
        .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
        .disableHtmlEscaping()
        .create();
  }

  /** As etcdctl prints an answer. Protobuf's own JSON would turn its numbers into strings. */
  public static JsonObject asEtcdctl(Message answer) {
    var json = new JsonObject();
    answer.getAllFields().forEach((field, value) -> json.add(field.getName(), value(field, value)));
    return json;
  }

  private static JsonElement value(FieldDescriptor field, Object value) {
    if (value instanceof List<?> items) {
      var array = new JsonArray();
      items.forEach(item -> array.add(value(field, item)));
      return array;
    }
    if (value instanceof Message message) return asEtcdctl(message);
    if (value instanceof ByteString bytes)
      return new JsonPrimitive(Base64.getEncoder().encodeToString(bytes.toByteArray()));
    if (value instanceof EnumValueDescriptor choice) return new JsonPrimitive(choice.getNumber());
    if (value instanceof Boolean truth) return new JsonPrimitive(truth);
    if (value instanceof Long number && field.getType() == FieldDescriptor.Type.UINT64)
      return new JsonPrimitive(UnsignedLong.fromLongBits(number));
    if (value instanceof Number number) return new JsonPrimitive(number);
    return new JsonPrimitive(value.toString());
  }

  private static boolean isJson(OptionValue format) {
    return switch (Ascii.toLowerCase(format.text().strip())) {
      case "json" -> true;
      case "simple", "table" -> false;
      default -> throw format.invalid("Use simple, table or json.");
    };
  }
}
