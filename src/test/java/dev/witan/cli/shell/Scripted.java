package dev.witan.cli.shell;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import io.grpc.HandlerRegistry;
import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;

/** A member that answers as it is told, for failures that a real one has only by chance. */
public final class Scripted implements AutoCloseable {
  /** The requests so far, whose fields are all unknown ones. */
  final List<Message> requests = new CopyOnWriteArrayList<>();

  private final Server server;

  /** The script gets a method's last name and its request, and gives a message or a status. */
  public Scripted(BiFunction<String, Message, Object> script) throws IOException {
    var anyMethod =
        new HandlerRegistry() {
          @Override
          public ServerMethodDefinition<?, ?> lookupMethod(String name, String authority) {
            var bytes = ProtoUtils.<Message>marshaller(Empty.getDefaultInstance());
            var method =
                MethodDescriptor.newBuilder(bytes, bytes)
                    .setType(MethodDescriptor.MethodType.UNARY)
                    .setFullMethodName(name)
                    .build();
            return ServerMethodDefinition.create(method, (call, headers) -> serve(call, script));
          }
        };
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    server =
        NettyServerBuilder.forAddress(address, InsecureServerCredentials.create())
            .fallbackHandlerRegistry(anyMethod)
            .build()
            .start();
  }

  public String endpoint() {
    return "127.0.0.1:" + server.getPort();
  }

  @Override
  public void close() {
    server.shutdownNow();
  }

  private ServerCall.Listener<Message> serve(
      ServerCall<Message, Message> call, BiFunction<String, Message, Object> script) {
    call.request(1);
    return new ServerCall.Listener<>() {
      @Override
      public void onMessage(Message request) {
        requests.add(request);
        Object answer = script.apply(call.getMethodDescriptor().getBareMethodName(), request);
        if (answer instanceof Message message) {
          call.sendHeaders(new Metadata());
          call.sendMessage(message);
        }
        call.close(answer instanceof Status status ? status : Status.OK, new Metadata());
      }
    };
  }
}
