package dev.witan.tls;

import java.io.EOFException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.TLSClosing;
import org.apache.pekko.stream.TLSProtocol.SendBytes;
import org.apache.pekko.stream.TLSProtocol.SessionBytes;
import org.apache.pekko.stream.TLSProtocol.SslTlsOutbound;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.TLS;
import org.apache.pekko.util.ByteString;
import scala.concurrent.duration.FiniteDuration;
import scala.jdk.javaapi.CollectionConverters;

/** Pekko's TLS stage, made to fail, close and hold back a writer as a plain socket does. */
final class TlsStream {
  private static final int RECORD_BYTES = 16 << 10;
  private static final long LINGER_SECONDS = 1;

  private TlsStream() {}

  static Flow<ByteString, ByteString, NotUsed> over(
      Flow<ByteString, ByteString, ?> socket,
      SSLEngine engine,
      Consumer<SSLSession> verify,
      UnaryOperator<Throwable> onFailure) {
    SharedKillSwitch reset = KillSwitches.shared("tls");
    var transport = TlsStream.<ByteString>cancellingLate().via(reset.flow()).via(socket);
    return Flow.of(ByteString.class)
        // The stage buffers by count, so whole messages would pile up there, outside every limit.
        .mapConcat(TlsStream::records)
        .<SslTlsOutbound>map(SendBytes::new)
        .via(cancellingLate())
        .via(TLS.create(() -> engine, verify, TLSClosing.eagerClose()).join(transport))
        .collectType(SessionBytes.class)
        .map(SessionBytes::bytes)
        .mapError(Throwable.class, onFailure::apply)
        .watchTermination(
            (none, ended) -> {
              // The stage waits for the other end's goodbye, which may never come.
              var unused =
                  ended.whenCompleteAsync(
                      (done, failure) ->
                          reset.abort(new EOFException("the connection was given up")),
                      CompletableFuture.delayedExecutor(
                          LINGER_SECONDS, TimeUnit.SECONDS, Runnable::run));
              return none;
            });
  }

  private static Iterable<ByteString> records(ByteString bytes) {
    if (bytes.size() <= RECORD_BYTES) return List.of(bytes);
    return () -> CollectionConverters.asJava(bytes.grouped(RECORD_BYTES));
  }

  /** A failing stage cancels its writer first, and that bare news would overtake the reason. */
  private static <T> Flow<T, T, NotUsed> cancellingLate() {
    return Flow.<T>create()
        .map(element -> element)
        .addAttributes(
            Attributes.apply(
                new Attributes.CancellationStrategy(
                    Attributes.cancellationStrategyAfterDelay(
                        FiniteDuration.create(LINGER_SECONDS, TimeUnit.SECONDS),
                        Attributes.cancellationStrategyPropagateFailure()))));
  }
}
