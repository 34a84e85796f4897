package dev.witan.interop;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** Calls over HTTP/1.1. A call that gets no answer throws an {@link UncheckedIOException}. */
record Rest(HttpClient client, Duration timeout) {
  record Answer(int status, String text) {
    boolean isOk() {
      return status / 100 == 2;
    }

    Tree orFail() {
      if (!isOk()) throw new IllegalStateException("HTTP " + status + ": " + text);
      return Tree.parse(text);
    }
  }

  static HttpClient.Builder builder() {
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .proxy(HttpClient.Builder.NO_PROXY);
  }

  static SSLContext trusting(Path pem) throws IOException, GeneralSecurityException {
    var store = KeyStore.getInstance("JKS");
    store.load(null, null);
    try (var in = Files.newInputStream(pem)) {
      for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(in))
        store.setCertificateEntry("ca" + store.size(), certificate);
    }
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    var context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  /** The body is anything that {@link Tree#of} takes, or null. */
  Answer call(String method, String url, Object body, String... headers) {
    var request = HttpRequest.newBuilder(URI.create(url)).timeout(timeout);
    request.method(
        method,
        body == null ? BodyPublishers.noBody() : BodyPublishers.ofString(Tree.of(body).toString()));
    if (headers.length > 0) request.headers(headers);
    try {
      var response = client.send(request.build(), BodyHandlers.ofString());
      return new Answer(response.statusCode(), response.body());
    } catch (IOException e) {
      throw new UncheckedIOException(method + " " + url, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new UncheckedIOException(new IOException(e));
    }
  }
}
