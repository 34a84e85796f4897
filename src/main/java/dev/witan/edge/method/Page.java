package dev.witan.edge.method;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.edge.http.Response;
import dev.witan.wire.Release;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.util.ByteString;

/** A route that answers GET, and tells nothing of keys or values. */
public record Page(String path, Kind kind, Function<Query, CompletionStage<Response>> render) {
  public enum Kind {
    /** The same bytes for everyone. */
    FILE,
    /** Anyone may see it, as probes must. */
    OPEN,
    /** Once auth is on, it needs a user. */
    FOR_USERS
  }

  public static Page version() {
    String json =
        "{\"etcdserver\":\"%s\",\"etcdcluster\":\"%1$s\",\"storage\":\"%1$s\"}"
            .formatted(Release.ETCD_VERSION);
    return new Page(
        "/version",
        Kind.OPEN,
        query -> completedFuture(Response.json(HttpResponseStatus.OK, json)));
  }

  public static Page metrics(PrometheusRegistry registry) {
    var writer = PrometheusTextFormatWriter.create();

    return new Page(
        "/metrics",
        Kind.OPEN,
        query ->
            completedFuture(
                Response.of(
                    HttpResponseStatus.OK,
                    writer.getContentType(),
                    ByteString.fromString(writer.toDebugString(registry.scrape())))));
  }
}
