package dev.witan.edge.http1;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.auth.AuthFixture;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.Test;

class WebSocketTokenTest extends AuthFixture {
  @Test
  void aBrowserGivesItsTokenAsASubprotocolAndIsNotSentItBack() {
    String token = enable();

    assertThat(readWith(token)).contains("\"result\"");
    assertThat(readWith("made.up")).contains(INVALID);
  }

  private String readWith(String token) {
    var answer = new CompletableFuture<String>();
    WebSocket socket =
        get(
            HttpClient.newHttpClient()
                .newWebSocketBuilder()
                .subprotocols("Bearer", token)
                .buildAsync(
                    URI.create("ws://127.0.0.1:" + port + "/v3/kv/range"),
                    new WebSocket.Listener() {
                      @Override
                      public CompletionStage<?> onText(
                          WebSocket from, CharSequence text, boolean last) {
                        answer.complete(text.toString());
                        return null;
                      }
                    }));
    // A browser drops a socket whose server picks none of its subprotocols.
    assertThat(socket.getSubprotocol()).isEqualTo("Bearer");
    get(socket.sendText("{\"key\":\"YXBwL2E=\"}", true));
    return get(answer);
  }
}
