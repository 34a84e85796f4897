package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.Query;

/** A route that answers GET, and tells nothing of keys or values. */
record Page(String path, Function<Query, CompletionStage<HttpResponse>> render) {
  static Page version() {
    String json =
        "{\"etcdserver\":\"%s\",\"etcdcluster\":\"%1$s\",\"storage\":\"%1$s\"}"
            .formatted(MaintenanceService.ETCD_VERSION);
    return new Page(
        "/version",
        query ->
            completedFuture(HttpResponse.create().withEntity(ContentTypes.APPLICATION_JSON, json)));
  }

  static Page metrics(PrometheusRegistry registry) {
    var writer = PrometheusTextFormatWriter.create();
    ContentType type = ContentTypes.parse(writer.getContentType());
    return new Page(
        "/metrics",
        query ->
            completedFuture(
                HttpResponse.create()
                    .withEntity(
                        type,
                        writer.toDebugString(registry.scrape()).getBytes(StandardCharsets.UTF_8))));
  }
}
