package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.netty.handler.codec.http.HttpResponseStatus;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.util.ByteString;

/** A route that answers GET, and tells nothing of keys or values. */
record Page(String path, Function<Query, CompletionStage<Response>> render) {
  static Page version() {
    String json =
        "{\"etcdserver\":\"%s\",\"etcdcluster\":\"%1$s\",\"storage\":\"%1$s\"}"
            .formatted(MaintenanceService.ETCD_VERSION);
    return new Page(
        "/version", query -> completedFuture(Response.json(HttpResponseStatus.OK, json)));
  }

  static Page metrics(PrometheusRegistry registry) {
    var writer = PrometheusTextFormatWriter.create();

    return new Page(
        "/metrics",
        query ->
            completedFuture(
                Response.of(
                    HttpResponseStatus.OK,
                    writer.getContentType(),
                    ByteString.fromString(writer.toDebugString(registry.scrape())))));
  }
}
