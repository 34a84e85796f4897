package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.AttributeKeys;
import org.apache.pekko.http.javadsl.model.HttpMethods;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.MediaType;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.model.Uri;
import org.apache.pekko.http.javadsl.model.headers.RawHeader;
import org.apache.pekko.http.scaladsl.model.Uri.Path;

/** Takes each HTTP request to its row in the table of methods. */
final class Router {
  /** As in etcd, so that a write just over the limit gets the error that clients recognise. */
  private static final int SLACK_BYTES = 512 * 1024;

  private static final HttpResponse NOT_FOUND =
      HttpResponse.create().withStatus(StatusCodes.NOT_FOUND).withEntity("404 page not found\n");
  private final ActorSystem<?> system;
  private final Calls calls;
  private final Browsers browsers;
  private final Encoding grpc;
  private final Encoding json;

  /** Keyed by the parsed path, which saves rendering it to text on every call. */
  private final Map<Path, Method<?>> byName = new HashMap<>();

  private final Map<Path, Method<?>> byRoute = new HashMap<>();
  private final Map<Path, Page> pages = new HashMap<>();

  Router(
      ActorSystem<?> system,
      List<Method<?>> methods,
      List<Page> pages,
      Calls calls,
      Browsers browsers,
      int maxRequestBytes) {
    this.browsers = browsers;
    this.system = system;
    this.calls = calls;
    // A page without a rule is served to nobody.
    for (Page page : pages) {
      if (Rules.of(page.path()).isPresent()) this.pages.put(path(page.path()), page);
    }
    grpc = new GrpcEncoding(maxMessageBytes(maxRequestBytes));
    json = new JsonEncoding(system, maxMessageBytes(maxRequestBytes));
    for (Method<?> method : methods) {
      byName.put(path("/" + method.name()), method);
      for (String route : method.routes()) {
        byRoute.put(path(route), method);
        byRoute.put(path(route.replace("/v3/", "/v3beta/")), method);
      }
    }
  }

  static int maxMessageBytes(int maxRequestBytes) {
    return maxRequestBytes + SLACK_BYTES;
  }

  CompletionStage<HttpResponse> route(HttpRequest request) {
    Path path = request.getUri().asScala().path();
    if (isGrpc(request)) {
      Method<?> method = byName.get(path);
      return method == null
          ? answerUnread(request, grpc.respond(EdgeErrors.unknownMethod(path.toString())))
          : calls.serve(method, request, grpc);
    }
    // A browser names an origin even for the page's own scripts, under whatever host name.
    HttpRequest judged =
        StatusPage.isFile(path.toString()) ? request.removeHeader("origin") : request;
    return browsers
        .intercept(judged, Origin.of(request).connection().isSecure())
        .map(answer -> answerUnread(request, answer))
        .orElseGet(() -> routePlain(path, request))
        .thenApply(response -> browsers.share(request, response));
  }

  private CompletionStage<HttpResponse> routePlain(Path path, HttpRequest request) {
    Page page = pages.get(path);
    if (page != null) {
      if (!request.method().equals(HttpMethods.GET) && !request.method().equals(HttpMethods.HEAD))
        return answerUnread(request, only("GET"));
      Bodies.discard(request.entity(), system);
      Rule rule = Rules.of(page.path()).orElseThrow();
      return rule.kind() == Rule.Kind.OPEN
          ? page.render().apply(request.getUri().query())
          : calls.serveGuarded(page, rule, request, json);
    }
    Method<?> method = byRoute.get(path);
    if (method == null) return answerUnread(request, NOT_FOUND);
    if (request.method().equals(HttpMethods.POST)) return calls.serve(method, request, json);
    return request
        .getAttribute(AttributeKeys.webSocketUpgrade)
        .<CompletionStage<HttpResponse>>map(
            upgrade -> completedFuture(calls.serveSocket(method, request, upgrade, json)))
        .orElseGet(() -> answerUnread(request, only("POST")));
  }

  private static boolean isGrpc(HttpRequest request) {
    MediaType type = request.entity().getContentType().mediaType();
    return request.method().equals(HttpMethods.POST)
        && request.protocol().value().equals("HTTP/2.0")
        && type.isApplication()
        && (type.subType().equals("grpc") || type.subType().equals("grpc+proto"));
  }

  private static HttpResponse only(String method) {
    return HttpResponse.create()
        .withStatus(StatusCodes.METHOD_NOT_ALLOWED)
        .addHeader(RawHeader.create("Allow", method))
        .withEntity("Use " + method + ".\n");
  }

  private static Path path(String text) {
    return Uri.create(text).asScala().path();
  }

  private CompletionStage<HttpResponse> answerUnread(HttpRequest request, HttpResponse response) {
    Bodies.discard(request.entity(), system);
    return completedFuture(response);
  }
}
