package dev.witan.client;

import com.google.common.base.Throwables;
import com.google.protobuf.Message;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.RpcError;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * One gRPC call, whose answers are fetched one at a time, so that a slow reader holds the member
 * back.
 */
final class Exchange<R extends Message> extends ClientCall.Listener<R> {
  private static final Metadata.Key<String> TOKEN =
      Metadata.Key.of("token", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> HAS_LEADER =
      Metadata.Key.of("hasleader", Metadata.ASCII_STRING_MARSHALLER);

  /**
   * How long a member has to accept a connection. Until then nothing is sent, so another can be
   * tried.
   */
  private static final Duration CONNECT = Duration.ofSeconds(2);

  private final ClientCall<Message, R> call;
  private final CompletableFuture<Optional<R>> end = new CompletableFuture<>();
  private volatile CompletableFuture<Optional<R>> awaited = new CompletableFuture<>();
  private volatile boolean sent;
  private boolean finished;

  Exchange(
      ManagedChannel channel,
      Rpc<R> rpc,
      CallOptions options,
      String token,
      boolean needsLeader,
      ScheduledExecutorService timers) {
    var method =
        MethodDescriptor.newBuilder(
                ProtoUtils.<Message>marshaller(rpc.response()),
                ProtoUtils.marshaller(rpc.response()))
            .setType(MethodDescriptor.MethodType.UNKNOWN)
            .setFullMethodName(rpc.name())
            .build();
    call =
        channel.newCall(
            method,
            options.withStreamTracerFactory(
                new ClientStreamTracer.Factory() {
                  @Override
                  public ClientStreamTracer newClientStreamTracer(
                      ClientStreamTracer.StreamInfo info, Metadata headers) {
                    return new ClientStreamTracer() {
                      @Override
                      public void outboundMessage(int number) {
                        sent = true;
                      }
                    };
                  }
                }));
    var headers = new Metadata();
    if (!token.isEmpty()) headers.put(TOKEN, token);
    if (needsLeader) headers.put(HAS_LEADER, "true");
    call.start(this, headers);
    if (channel.getState(false) != ConnectivityState.READY) {
      var timer =
          timers.schedule(
              () -> {
                if (!sent) cancel("The member accepted no connection in time");
              },
              CONNECT.toMillis(),
              TimeUnit.MILLISECONDS);
      var unused = end.whenComplete((done, failure) -> timer.cancel(false));
    }
  }

  synchronized void send(Message request) {
    if (!finished) call.sendMessage(request);
  }

  synchronized void halfClose() {
    if (!finished) call.halfClose();
  }

  synchronized void cancel(String why) {
    finished = true;
    call.cancel(why, null);
  }

  /** Sends the call's only request, and returns its first answer. */
  CompletionStage<R> ask(Message request) {
    send(request);
    halfClose();
    return next().thenCompose(answer -> next().handle((last, failure) -> answer.orElseThrow()));
  }

  /** Empty once the call has ended well. */
  CompletionStage<Optional<R>> next() {
    var answer = new CompletableFuture<Optional<R>>();
    awaited = answer;
    if (end.isDone()) return end;
    call.request(1);
    return answer;
  }

  @Override
  public void onMessage(R message) {
    awaited.complete(Optional.of(message));
  }

  @Override
  public void onClose(Status status, Metadata trailers) {
    if (status.isOk()) {
      end.complete(Optional.empty());
      awaited.complete(Optional.empty());
      return;
    }
    var failure = new CallException(new RpcError(status.getCode(), describe(status)), sent);
    end.completeExceptionally(failure);
    awaited.completeExceptionally(failure);
  }

  /** Only a failure on this side has a cause, and to those Netty may add a dump of its pipeline. */
  private static String describe(Status status) {
    String text = Objects.requireNonNullElse(status.getDescription(), status.getCode().name());
    if (status.getCause() == null) return text;
    String root = Throwables.getRootCause(status.getCause()).getMessage();
    String first = text.lines().findFirst().orElse("");
    if (root == null) return first;
    // Netty goes on with all that it received, in hex.
    if (root.startsWith("not an SSL/TLS record")) return "it does not speak TLS";
    return first.equals("io exception") ? root : first + ": " + root;
  }
}
