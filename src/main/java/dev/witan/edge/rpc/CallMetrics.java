package dev.witan.edge.rpc;

import com.google.common.base.CaseFormat;
import com.google.common.collect.ObjectArrays;
import dev.witan.edge.method.Method;
import io.grpc.Status.Code;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Counts calls under the names and labels of Go's gRPC servers. JSON calls count too. */
final class CallMetrics {
  private static final String[] LABELS = {"grpc_type", "grpc_service", "grpc_method"};

  /** One method's series, looked up once. */
  final class Meter {
    private final String[] labels;
    private final CounterDataPoint starts;
    private final CounterDataPoint successes;
    private final DistributionDataPoint durations;

    /** The time of a stream, or of a wait for a lock, is no latency. */
    private final boolean charted;

    private final DistributionDataPoint successSeconds;

    private Meter(Method<?> method) {
      String type =
          method.handler() instanceof Method.BidiStream
              ? "bidi_stream"
              : method.handler() instanceof Method.ServerStream ? "server_stream" : "unary";
      labels = (type + "/" + method.name()).split("/", -1);
      starts = started.labelValues(labels);
      successes = handled.labelValues(ObjectArrays.concat(labels, "OK"));
      durations = seconds.labelValues(labels);
      charted = method.handler() instanceof Method.Unary;
      successSeconds = charted ? requestSeconds.labelValues(labels[2], "true") : durations;
    }

    void started() {
      starts.inc();
    }

    void ended(Code code, long elapsedNanos) {
      (code == Code.OK ? successes : handled.labelValues(ObjectArrays.concat(labels, goName(code))))
          .inc();
      durations.observe(elapsedNanos / 1e9);
      if (!charted) return;
      traffic.ended(code == Code.OK, elapsedNanos);
      (code == Code.OK ? successSeconds : requestSeconds.labelValues(labels[2], "false"))
          .observe(elapsedNanos / 1e9);
    }
  }

  final Counter receivedBytes;
  final Counter sentBytes;
  private final RecentTraffic traffic;
  private final Counter started;
  private final Counter handled;
  private final Histogram seconds;
  private final Histogram requestSeconds;
  private final Map<String, Meter> meters = new ConcurrentHashMap<>();

  CallMetrics(PrometheusRegistry registry, RecentTraffic traffic) {
    this.traffic = traffic;
    receivedBytes =
        counter("etcd_network_client_grpc_received_bytes_total", "Bytes of clients' requests.")
            .register(registry);
    sentBytes =
        counter("etcd_network_client_grpc_sent_bytes_total", "Bytes of responses to clients.")
            .register(registry);
    started =
        counter("grpc_server_started_total", "Calls begun.").labelNames(LABELS).register(registry);
    handled =
        counter("grpc_server_handled_total", "Calls ended.")
            .labelNames(ObjectArrays.concat(LABELS, "grpc_code"))
            .register(registry);
    seconds =
        histogram("grpc_server_handling_seconds", "From a call's start to its end.", LABELS)
            .register(registry);
    requestSeconds =
        histogram(
                "etcd_server_request_duration_seconds",
                "The same of unary calls, under etcd's own name.",
                "type",
                "success")
            .classicExponentialUpperBounds(0.001, 2, 14)
            .register(registry);
  }

  Meter of(Method<?> method) {
    Meter meter = meters.get(method.name());
    return meter != null ? meter : meters.computeIfAbsent(method.name(), name -> new Meter(method));
  }

  static String goName(Code code) {
    return code == Code.CANCELLED
        ? "Canceled"
        : CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.UPPER_CAMEL, code.name());
  }

  private static Histogram.Builder histogram(String name, String help, String... labels) {
    return Histogram.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .classicOnly()
        .withoutExemplars();
  }

  private static Counter.Builder counter(String name, String help) {
    return Counter.builder().name(name).help(help).withoutExemplars();
  }
}
