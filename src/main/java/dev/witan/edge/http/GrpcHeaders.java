package dev.witan.edge.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableMap;
import dev.witan.wire.ErrorDetails;
import dev.witan.wire.RpcError;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Pattern;

/** The headers and trailers of gRPC. */
public final class GrpcHeaders {
  private static final String TYPE_NAME = "application/grpc";
  public static final Map<String, String> HEADERS = Map.of("content-type", TYPE_NAME);
  public static final Map<String, String> SUCCESS = Map.of("grpc-status", "0");
  private static final Pattern TYPES = Pattern.compile("(?i)application/grpc(\\+proto)?\\s*(;.*)?");

  private GrpcHeaders() {}

  public static boolean isGrpc(Request request) {
    if (request.kind() != Request.Kind.HTTP_2 || !request.method().equals("POST")) return false;
    String type = request.header("content-type").orElse("");
    return type.equals(TYPE_NAME) || TYPES.matcher(type).matches();
  }

  /** The headers of a call that ends without a message. */
  public static Map<String, String> refusal(RpcError error, boolean detailed) {
    return ImmutableMap.<String, String>builder()
        .putAll(HEADERS)
        .put("grpc-accept-encoding", "gzip")
        .putAll(status(error, detailed))
        .buildOrThrow();
  }

  public static Map<String, String> status(RpcError error, boolean detailed) {
    var trailers =
        ImmutableMap.<String, String>builder()
            .put("grpc-status", Integer.toString(error.code().value()))
            .put("grpc-message", percentEncoded(error.message()));
    if (detailed)
      trailers.put(
          ErrorDetails.TRAILER,
          Base64.getEncoder().withoutPadding().encodeToString(ErrorDetails.encode(error)));
    return trailers.buildOrThrow();
  }

  /** By bytes, because Guava's escapers throw on a message that was cut within a character. */
  private static String percentEncoded(String message) {
    var encoded = new StringBuilder();
    for (byte b : message.getBytes(UTF_8)) {
      if (b >= ' ' && b <= '~' && b != '%') encoded.append((char) b);
      else encoded.append('%').append(HexFormat.of().withUpperCase().toHexDigits(b));
    }
    return encoded.toString();
  }
}
