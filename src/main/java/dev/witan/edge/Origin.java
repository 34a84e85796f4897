package dev.witan.edge;

import org.apache.pekko.http.javadsl.model.AttributeKey;
import org.apache.pekko.http.javadsl.model.HttpRequest;

/** Where a request came from: its connection, and its stream there. */
record Origin(ClientConnection connection, int stream) {
  private static final AttributeKey<Origin> KEY = AttributeKey.create("origin", Origin.class);

  static Origin of(HttpRequest request) {
    return request.getAttribute(KEY).orElseThrow();
  }

  HttpRequest mark(HttpRequest request) {
    return request.addAttribute(KEY, this);
  }
}
