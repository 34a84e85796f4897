package dev.witan.edge.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.edge.http.GrpcHeaders;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.Page;
import dev.witan.edge.method.Query;
import dev.witan.memory.HeapShares;
import dev.witan.wire.ErrorDetails;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Takes each HTTP request to its row in the table of methods. */
public final class Router {
  private static final Response NOT_FOUND =
      Response.text(HttpResponseStatus.NOT_FOUND, "404 page not found\n");
  private static final Response BAD_URL =
      Response.text(
          HttpResponseStatus.BAD_REQUEST, "The URL is malformed. Percent-encode its query.\n");

  private final Calls calls;
  private final BrowserGuard browsers;
  private final GrpcEncoding grpc;
  private final GrpcEncoding detailedGrpc;
  private final Encoding json;
  private final Map<String, Method<?>> byName = new HashMap<>();
  private final Map<String, Method<?>> byRoute = new HashMap<>();
  private final Map<String, Page> pages = new HashMap<>();

  public Router(
      List<Method<?>> grpcMethods,
      List<Method<?>> jsonMethods,
      List<Page> pages,
      Calls calls,
      BrowserGuard browsers,
      int maxRequestBytes,
      HeapShares heap) {
    this.browsers = browsers;
    this.calls = calls;
    for (Page page : pages) this.pages.put(page.path(), page);
    grpc = new GrpcEncoding(Limits.maxMessageBytes(maxRequestBytes));
    detailedGrpc = new GrpcEncoding(grpc);
    json =
        new JsonEncoding(
            Limits.maxMessageBytes(Math.min(maxRequestBytes, heap.largestJsonRequest())));
    for (Method<?> method : grpcMethods) byName.put("/" + method.name(), method);
    for (Method<?> method : jsonMethods) {
      for (String route : method.routes()) {
        byRoute.put(route, method);
        byRoute.put(route.replace("/v3/", "/v3beta/"), method);
      }
    }
  }

  public CompletionStage<Response> route(Request request) {
    if (GrpcHeaders.isGrpc(request)) {
      Method<?> method = byName.get(request.target());
      Encoding encoding = request.header(ErrorDetails.REQUEST).isPresent() ? detailedGrpc : grpc;
      return method == null
          ? completedFuture(encoding.respond(EdgeErrors.unknownMethod(request.target())))
          : calls.serve(method, request, encoding);
    }
    var url = new QueryStringDecoder(request.target());
    String path;
    Query query;
    try {
      path = url.path();
      query = new Query(url.parameters());
    } catch (IllegalArgumentException malformed) {
      return completedFuture(BAD_URL);
    }
    Page page = pages.get(path);
    // A browser names an origin even for the page's own scripts, under whatever host name.
    return browsers
        .intercept(request, page == null || page.kind() != Page.Kind.FILE)
        .<CompletionStage<Response>>map(CompletableFuture::completedFuture)
        .orElseGet(() -> routePlain(path, query, request))
        .thenApply(response -> browsers.share(request, response));
  }

  private CompletionStage<Response> routePlain(String path, Query query, Request request) {
    Page page = pages.get(path);
    if (page != null) {
      if (!request.method().equals("GET") && !request.method().equals("HEAD")) return only("GET");
      return page.kind() == Page.Kind.FOR_USERS
          ? calls.serveGuarded(() -> page.render().apply(query), AccessRule.ANY_USER, request, json)
          : page.render().apply(query);
    }
    Method<?> method = byRoute.get(path);
    if (method == null) return completedFuture(NOT_FOUND);
    if (request.method().equals("POST")) return calls.serve(method, request, json);
    return request.kind() == Request.Kind.WEB_SOCKET
        ? completedFuture(calls.serveSocket(method, request, json))
        : only("POST");
  }

  private static CompletionStage<Response> only(String method) {
    return completedFuture(
        Response.text(HttpResponseStatus.METHOD_NOT_ALLOWED, "Use " + method + ".\n")
            .with(Map.of("allow", method)));
  }
}
