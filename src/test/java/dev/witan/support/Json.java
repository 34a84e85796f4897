package dev.witan.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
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

  /** Opens a WebSocket, sends one request, and collects the messages that come. */
  public WebSocket socket(String route, String request, Queue<String> messages, String... headers) {
    WebSocket.Listener collector =
        new WebSocket.Listener() {
          private final StringBuilder text = new StringBuilder();

          @Override
          public CompletionStage<?> onText(WebSocket socket, CharSequence part, boolean last) {
            text.append(part);
            if (last) {
              messages.add(text.toString());
              text.setLength(0);
            }
            return WebSocket.Listener.super.onText(socket, part, last);
          }
        };
    WebSocket.Builder builder = CLIENT.newWebSocketBuilder();
    for (int i = 0; i < headers.length; i += 2) builder.header(headers[i], headers[i + 1]);
    return builder
        .buildAsync(URI.create(endpoint.replaceFirst("^http", "ws") + route), collector)
        .thenCompose(socket -> socket.sendText(request.replace('\'', '"'), true))
        .join();
  }

  /**
   * Sends bytes that no HTTP client would, and returns all that comes until the server hangs up.
   */
  public String raw(String request) throws IOException {
    URI server = URI.create(endpoint);
    try (var socket = new Socket(server.getHost(), server.getPort())) {
      socket.setSoTimeout((int) Program.PATIENCE.toMillis());
      socket.getOutputStream().write(request.getBytes(UTF_8));
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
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
