package dev.witan.support;

import com.google.common.base.Splitter;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Calls a member over HTTP/1.1, as curl would. Bodies may use ' for ". */
public record Json(String endpoint) {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  public record Reply(int status, String text) {
    public JsonObject json() {
      return JsonParser.parseString(text).getAsJsonObject();
    }

    /** The value at a path such as {@code header.revision}, or null. */
    public String get(String path) {
      JsonElement at = json();
      for (String name : Splitter.on('.').split(path)) {
        if (at == null) return null;
        at =
            at.isJsonArray()
                ? at.getAsJsonArray().get(Integer.parseInt(name))
                : at.getAsJsonObject().get(name);
      }
      return at == null ? null : at.getAsString();
    }
  }

  public Reply post(String path, String body, String... headers) {
    return start(path, body, headers).join();
  }

  public CompletableFuture<Reply> start(String path, String body, String... headers) {
    return send(posting(path, body, headers));
  }

  /** The lines of a streamed answer, as they come. Closing the stream hangs up. */
  public Stream<String> lines(String path, String body, String... headers) {
    return CLIENT
        .sendAsync(posting(path, body, headers).build(), HttpResponse.BodyHandlers.ofLines())
        .join()
        .body();
  }

  public Reply get(String path, String... headers) {
    return send(request(path, headers)).join();
  }

  private HttpRequest.Builder posting(String path, String body, String... headers) {
    return request(path, headers)
        .POST(HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')));
  }

  private HttpRequest.Builder request(String path, String... headers) {
    var request = HttpRequest.newBuilder(URI.create(endpoint + path)).timeout(Program.PATIENCE);
    return headers.length == 0 ? request : request.headers(headers);
  }

  private static CompletableFuture<Reply> send(HttpRequest.Builder request) {
    return CLIENT
        .sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
        .thenApply(response -> new Reply(response.statusCode(), response.body()));
  }
}
