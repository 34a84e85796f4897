package dev.witan.bench;

import com.google.common.primitives.Longs;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.ratis.client.RaftClient;
import org.apache.ratis.client.RaftClientConfigKeys;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.TimeDuration;

/** A counter on the heap, replicated by Apache Ratis over gRPC with its default, synced log. */
public final class RatisCounter extends BaseStateMachine {
  private static final int UNDER_WAY = 1024;

  private final AtomicLong sum = new AtomicLong();

  /** Its arguments are the member's number, its directory, and every member's port. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    int member = Integer.parseInt(arguments[0]);
    List<Integer> ports = Stream.of(arguments).skip(2).map(Integer::valueOf).toList();
    var properties = new RaftProperties();
    RaftServerConfigKeys.setStorageDir(properties, List.of(new File(arguments[1])));
    GrpcConfigKeys.Server.setHost(properties, "127.0.0.1");
    GrpcConfigKeys.Server.setPort(properties, ports.get(member));
    // Witan's, since the default of 150 ms unseats leaders on a machine this busy.
    RaftServerConfigKeys.Rpc.setTimeoutMin(properties, TimeDuration.ONE_SECOND);
    RaftServerConfigKeys.Rpc.setTimeoutMax(properties, TimeDuration.ONE_SECOND.multiply(2));
    try (RaftServer server =
        RaftServer.newBuilder()
            .setServerId(RaftPeerId.valueOf("m" + member))
            .setGroup(group(ports))
            .setProperties(properties)
            .setStateMachine(new RatisCounter())
            .build()) {
      server.start();
      Thread.currentThread().join();
    }
  }

  @Override
  public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
    var entry = transaction.getLogEntry();
    long next =
        sum.addAndGet(
            Longs.fromByteArray(entry.getStateMachineLogEntry().getLogData().toByteArray()));
    updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
    return CompletableFuture.completedFuture(
        Message.valueOf(ByteString.copyFrom(Longs.toByteArray(next))));
  }

  static RaftClient connect(List<Integer> ports) {
    var properties = new RaftProperties();
    RaftClientConfigKeys.Async.setOutstandingRequestsMax(properties, UNDER_WAY);
    return RaftClient.newBuilder().setProperties(properties).setRaftGroup(group(ports)).build();
  }

  /** Sends ordered commands for so long, and returns their rate. */
  static double measure(RaftClient client, Duration time) {
    Message one = Message.valueOf(ByteString.copyFrom(Longs.toByteArray(1)));
    var succeeded = new AtomicLong();
    long began = System.nanoTime();
    CompletableFuture<?> last;
    do {
      last =
          client
              .async()
              .send(one)
              .thenAccept(reply -> succeeded.addAndGet(reply.isSuccess() ? 1 : 0));
    } while (System.nanoTime() - began < time.toNanos());
    last.join();
    return 1e9 * (double) succeeded.get() / (double) (System.nanoTime() - began);
  }

  private static RaftGroup group(List<Integer> ports) {
    return RaftGroup.valueOf(
        RaftGroupId.valueOf(new UUID(1, 1)),
        IntStream.range(0, ports.size())
            .mapToObj(
                i ->
                    RaftPeer.newBuilder()
                        .setId("m" + i)
                        .setAddress("127.0.0.1:" + ports.get(i))
                        .build())
            .toList());
  }
}
