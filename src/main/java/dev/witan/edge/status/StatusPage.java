package dev.witan.edge.status;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.io.Resources;
import dev.witan.edge.http.Response;
import dev.witan.edge.method.Page;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.pekko.util.ByteString;

/** The routes under {@code /ui}: files that hold no data, and the feed that does. */
public final class StatusPage {
  /** With trusted types the browser refuses to make markup of any string, so names stay text. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
          + "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
          + "require-trusted-types-for 'script'; trusted-types 'none'";

  private static final Map<String, String> SECURITY_HEADERS =
      Map.of(
          "content-security-policy",
          POLICY,
          "x-content-type-options",
          "nosniff",
          "referrer-policy",
          "same-origin",
          // The feed's form may change with any release, so no script may outlive its own.
          "cache-control",
          "no-store");

  private static final String SCRIPT = "text/javascript; charset=utf-8";

  private static final List<Page> FILES =
      List.of(
          file("/ui", "index.html", "text/html; charset=utf-8"),
          // The page's links are relative, so that it works behind a proxy that adds a prefix.
          fixed("/ui/", Response.empty(HttpResponseStatus.FOUND).with(Map.of("location", "../ui"))),
          file("style.css", "text/css; charset=utf-8"),
          file("icon.svg", "image/svg+xml"),
          file("app.js", SCRIPT),
          file("chart.js", SCRIPT),
          file("dom.js", SCRIPT),
          file("machines.js", SCRIPT),
          file("picture.js", SCRIPT),
          file("view.js", SCRIPT),
          file("words.js", SCRIPT));

  private StatusPage() {}

  public static List<Page> pages(StatusFeed feed) {
    var data =
        new Page(
            "/ui/feed",
            Page.Kind.FOR_USERS,
            query -> feed.json().thenApply(json -> guarded(Response.JSON, json)));
    return Stream.concat(FILES.stream(), Stream.of(data)).toList();
  }

  private static Page file(String name, String type) {
    return file("/ui/" + name, name, type);
  }

  private static Page file(String path, String name, String type) {
    try {
      // A host that embeds Witan may have a ui/index.html of its own.
      byte[] bytes =
          Resources.toByteArray(Resources.getResource(StatusPage.class, "/witan-ui/" + name));
      return fixed(path, guarded(type, ByteString.fromArray(bytes)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Response guarded(String type, ByteString bytes) {
    return Response.of(HttpResponseStatus.OK, type, bytes).with(SECURITY_HEADERS);
  }

  private static Page fixed(String path, Response response) {
    return new Page(path, Page.Kind.FILE, query -> completedFuture(response));
  }
}
