package dev.witan.support;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.Internal;
import com.google.protobuf.Message;
import dev.witan.wire.Result;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/**
 * A blocking gRPC client of a loopback server, to which a refusal is a result. A request's type
 * picks the method.
 */
public final class Rpc implements AutoCloseable {
  private static final CallOptions.Key<Boolean> UNHURRIED =
      CallOptions.Key.createWithDefault("unhurried", false);

  private final ManagedChannel channel;

  public Rpc(int port) {
    this(port, InsecureChannelCredentials.create());
  }

  public Rpc(int port, ChannelCredentials credentials) {
    channel =
        Grpc.newChannelBuilderForAddress("127.0.0.1", port, credentials)
            .maxInboundMessageSize(Integer.MAX_VALUE)
            .build();
  }

  /** Sends one request and returns the first answer. Metadata is given as names and values. */
  public Result<Message> call(Message request, String... metadata) {
    return firstAnswer(open(request, metadata));
  }

  /** Likewise, but gives up after a while. */
  public Result<Message> call(Message request, Duration deadline) {
    return firstAnswer(open(request, deadline));
  }

  /** Starts a call with its first request. */
  public Exchange open(Message request, String... metadata) {
    return open(CallOptions.DEFAULT, request, metadata);
  }

  /** Starts a call whose answers are taken off the wire only as they are asked for. */
  public Exchange openUnhurried(Message request) {
    return open(CallOptions.DEFAULT.withOption(UNHURRIED, true), request);
  }

  /** Starts a call that fails after a while. */
  public Exchange open(Message request, Duration deadline) {
    return open(CallOptions.DEFAULT.withDeadlineAfter(deadline.toNanos(), NANOSECONDS), request);
  }

  private Exchange open(CallOptions options, Message request, String... metadata) {
    var type = request.getDescriptorForType();
    var method =
        type.getFile().getServices().stream()
            .flatMap(service -> service.getMethods().stream())
            .filter(each -> each.getInputType().equals(type))
            .findFirst()
            .orElseThrow();
    return open(
        options,
        method.getService().getFullName() + "/" + method.getName(),
        request,
        sibling(request, method.getOutputType().getName()),
        metadata);
  }

  /** For a method that its request's type does not pick. */
  public Exchange open(String method, Message request, Message response, String... metadata) {
    return open(CallOptions.DEFAULT, method, request, response, metadata);
  }

  private Exchange open(
      CallOptions options, String method, Message request, Message response, String... metadata) {
    var descriptor =
        MethodDescriptor.newBuilder(ProtoUtils.marshaller(request), ProtoUtils.marshaller(response))
            .setType(MethodDescriptor.MethodType.UNKNOWN)
            .setFullMethodName(method)
            .build();
    var headers = new Metadata();
    for (int i = 0; i < metadata.length; i += 2) {
      headers.put(Metadata.Key.of(metadata[i], Metadata.ASCII_STRING_MARSHALLER), metadata[i + 1]);
    }
    var exchange =
        new Exchange(channel.newCall(descriptor, options), headers, options.getOption(UNHURRIED));
    exchange.send(request);
    return exchange;
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }

  private static Result<Message> firstAnswer(Exchange exchange) {
    try (exchange) {
      exchange.halfClose();
      return exchange.next().orElseThrow();
    }
  }

  private static Message sibling(Message message, String name) {
    try {
      return Internal.getDefaultInstance(
          Class.forName(message.getClass().getPackageName() + "." + name)
              .asSubclass(Message.class));
    } catch (ClassNotFoundException e) {
      throw new AssertionError(e);
    }
  }

  /** One call under way. Closing cancels it. */
  public static final class Exchange implements AutoCloseable {
    private final ClientCall<Message, Message> call;
    private final BlockingQueue<Optional<Result<Message>>> answers = new LinkedBlockingQueue<>();

    private final boolean unhurried;

    private Exchange(ClientCall<Message, Message> call, Metadata headers, boolean unhurried) {
      this.unhurried = unhurried;
      this.call = call;
      call.start(
          new ClientCall.Listener<>() {
            @Override
            public void onMessage(Message message) {
              answers.add(Optional.of(Result.ok(message)));
            }

            @Override
            public void onClose(Status status, Metadata trailers) {
              answers.add(
                  status.isOk()
                      ? Optional.empty()
                      : Optional.of(
                          Result.failed(
                              Errors.sent(
                                  status.getCode(), String.valueOf(status.getDescription())))));
            }
          },
          headers);
      if (!unhurried) call.request(Integer.MAX_VALUE);
    }

    public void send(Message request) {
      call.sendMessage(request);
    }

    public void halfClose() {
      call.halfClose();
    }

    /** Waits for the next answer. Empty if the call has ended well. */
    public Optional<Result<Message>> next() {
      if (unhurried) call.request(1);
      try {
        return Objects.requireNonNull(
            answers.poll(Program.PATIENCE.toSeconds(), SECONDS), "No answer came");
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new AssertionError(e);
      }
    }

    /** The next answer, which must be a message. */
    public <T extends Message> T next(Class<T> type) {
      return type.cast(next().orElseThrow().orThrow());
    }

    /** The messages up to the call's end, which must be a good one. */
    public <T extends Message> List<T> rest(Class<T> type) {
      return Stream.generate(this::next)
          .takeWhile(Optional::isPresent)
          .map(answer -> type.cast(answer.orElseThrow().orThrow()))
          .toList();
    }

    @Override
    public void close() {
      call.cancel("The test hung up", null);
    }
  }
}
