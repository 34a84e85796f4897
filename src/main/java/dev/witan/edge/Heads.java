package dev.witan.edge;

import dev.witan.edge.Frames.Violation;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpHeader;
import org.apache.pekko.http.javadsl.model.HttpMethods;
import org.apache.pekko.http.javadsl.model.HttpProtocol;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.Uri;
import org.apache.pekko.http.scaladsl.model.HttpProtocols;
import org.apache.pekko.http.scaladsl.model.IllegalUriException;
import org.apache.pekko.http.scaladsl.model.headers.RawHeader;
import org.apache.pekko.http.shaded.com.twitter.hpack.Decoder;
import org.apache.pekko.http.shaded.com.twitter.hpack.HeaderListener;
import org.jspecify.annotations.Nullable;

/** Reads the header blocks of one HTTP/2 connection's requests, which share a table. */
final class Heads {
  /** One byte of a block can name a whole header, so the result has a limit of its own. */
  static final int MAX_DECODED_BYTES = 32 << 10;

  /** Pekko names it in its Scala API alone. */
  private static final HttpProtocol HTTP_2 =
      (HttpProtocol) HttpProtocols.getForKey("HTTP/2.0").get();

  /** As in HTTP/1.1. Pekko keeps a path as a linked list, and hashes it by recursion. */
  private static final int MAX_PATH_CHARS = 2048;

  private static final int BYTES_PER_HEADER = 128;
  private static final int TABLE_BYTES = 4096;
  private static final int MAX_REMEMBERED = 16;
  private static final int MAX_REMEMBERED_CHARS = 256;
  private static final Pattern HOST_AND_PORT =
      Pattern.compile("([\\w.-]+|\\[[\\p{XDigit}:.]+])(:\\d{1,5})?");

  /** The headers that repeat from call to call, and are slow to parse. */
  private record Target(String method, String authority, String path, String type) {}

  /** A request that lacks only its body and its own headers. */
  record Template(HttpRequest request, ContentType type) {}

  /** One request's headers. */
  static final class Head implements HeaderListener {
    final List<HttpHeader> headers = new ArrayList<>();
    String contentLength = "";
    int bytes;
    private String method = "";
    private String authority = "";
    private String path = "";
    private String type = "";

    @Override
    public @Nullable Object addHeader(
        String name, String value, @Nullable Object parsed, boolean sensitive) {
      bytes += name.length() + value.length() + BYTES_PER_HEADER;
      if (bytes <= MAX_DECODED_BYTES) add(name, value);
      // The decoder keeps this in a table that all of Pekko's servers in the JVM share.
      return parsed;
    }

    /** Whether it has etcd's {@code hasleader}, as gRPC or the JSON routes spell it. */
    boolean mentionsLeader() {
      return headers.stream()
          .anyMatch(header -> header.is("hasleader") || header.is("grpc-metadata-hasleader"));
    }

    private void add(String name, String value) {
      switch (name) {
        case ":method" -> method = value;
        case ":authority" -> authority = value;
        case "host" -> authority = authority.isEmpty() ? value : authority;
        case ":path" -> path = value;
        case "content-type" -> type = value;
        case "content-length" -> contentLength = value;
        case ":scheme", "te", "user-agent" -> {}
        default -> headers.add(new RawHeader(name, value));
      }
    }
  }

  private final Decoder decoder = new Decoder(MAX_DECODED_BYTES, TABLE_BYTES);
  private final Map<Target, Template> remembered = new HashMap<>();

  Head decode(ByteBuffer block) throws Violation {
    var head = new Head();
    var in =
        new ByteArrayInputStream(
            block.array(), block.arrayOffset() + block.position(), block.remaining());
    try {
      decoder.decode(in, head);
    } catch (IOException | RuntimeException | AssertionError e) {
      // The last is how the decoder meets a name that unpacks to nothing.
      throw new Violation(Frames.COMPRESSION_ERROR, "its headers cannot be read");
    }
    if (decoder.endHeaderBlock() || head.bytes > MAX_DECODED_BYTES)
      throw new Violation(
          Frames.ENHANCE_YOUR_CALM,
          "its headers unpack past the limit of %d bytes".formatted(MAX_DECODED_BYTES));
    Frames.require(in.available() == 0, Frames.COMPRESSION_ERROR, "its headers are cut short");
    return head;
  }

  /** Empty if the method or the path is malformed. */
  Optional<Template> template(Head head) {
    var target = new Target(head.method, head.authority, head.path, head.type);
    Template known = remembered.get(target);
    if (known != null) return Optional.of(known);
    Optional<Template> parsed = parse(target);
    if (remembered.size() == MAX_REMEMBERED) remembered.clear();
    if (head.authority.length() + head.path.length() + head.type.length() <= MAX_REMEMBERED_CHARS)
      parsed.ifPresent(template -> remembered.put(target, template));
    return parsed;
  }

  private static Optional<Template> parse(Target target) {
    if (!target.path().startsWith("/") || target.path().length() > MAX_PATH_CHARS)
      return Optional.empty();
    // Some etcd clients send a whole URL here, which etcd ignores.
    String host = HOST_AND_PORT.matcher(target.authority()).matches() ? target.authority() : "_";
    try {
      HttpRequest request =
          HttpRequest.create()
              .withUri(Uri.create("//" + host + target.path()))
              .withProtocol(HTTP_2);
      return HttpMethods.lookup(target.method())
          .map(method -> new Template(request.withMethod(method), typeOf(target.type())));
    } catch (IllegalUriException | IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static ContentType typeOf(String text) {
    var parsed = org.apache.pekko.http.scaladsl.model.ContentType$.MODULE$.parse(text);
    return parsed.isRight() ? parsed.toOption().get() : ContentTypes.APPLICATION_OCTET_STREAM;
  }
}
