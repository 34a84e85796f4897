package dev.witan.edge.http2;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.Message;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpEntities;
import org.apache.pekko.http.javadsl.model.HttpHeader;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.headers.RawHeader;
import org.apache.pekko.stream.BoundedSourceQueue;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.SinkQueueWithCancel;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** One HTTP/2 connection that never redials, and sends bodies that no gRPC library would. */
public final class RawConnection {
  private static final ContentType GRPC = ContentTypes.parse("application/grpc");

  private final ActorSystem<?> system;
  private final BoundedSourceQueue<HttpRequest> requests;
  private final SinkQueueWithCancel<HttpResponse> responses;

  public RawConnection(ActorSystem<?> system, int port) {
    this.system = system;
    var ends =
        Source.<HttpRequest>queue(4)
            .via(Http.get(system).connectionTo("127.0.0.1").toPort(port).http2WithPriorKnowledge())
            .toMat(Sink.queue(), Keep.both())
            .run(system);
    requests = ends.first();
    responses = ends.second();
  }

  public static ByteString prefix(int flag, int length) {
    return ByteString.fromArray(ByteBuffer.allocate(5).put((byte) flag).putInt(length).array());
  }

  public static ByteString frame(int flag, byte[] message) {
    return prefix(flag, message.length).concat(ByteString.fromArray(message));
  }

  public static ByteString frame(Message message) {
    return frame(0, message.toByteArray());
  }

  /** Returns "0" for an answer with a message, and otherwise the status code and its text. */
  public String put(ByteString body, String... metadata) throws Exception {
    return send(request(metadata).withEntity(HttpEntities.create(GRPC, body)));
  }

  public String put(Source<ByteString, ?> body, String... metadata) throws Exception {
    return send(request(metadata).withEntity(HttpEntities.createChunked(GRPC, body)));
  }

  private static HttpRequest request(String... metadata) {
    var request = HttpRequest.POST("http://127.0.0.1/etcdserverpb.KV/Put");
    for (int i = 0; i < metadata.length; i += 2) {
      request = request.addHeader(RawHeader.create(metadata[i], metadata[i + 1]));
    }
    return request;
  }

  private String send(HttpRequest request) throws Exception {
    requests.offer(request);
    HttpResponse response = await(responses.pull()).orElseThrow();
    boolean hasMessage = !await(response.entity().toStrict(20_000, system)).getData().isEmpty();
    return hasMessage
        ? "0"
        : header(response, "grpc-status") + " " + header(response, "grpc-message");
  }

  private static String header(HttpResponse response, String name) {
    return response.getHeader(name).map(HttpHeader::value).orElseThrow();
  }

  private static <T> T await(CompletionStage<T> stage) throws Exception {
    return stage.toCompletableFuture().get(20, SECONDS);
  }
}
