package dev.witan.client;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.api.Claim;
import dev.witan.api.Failed;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityLimits;
import dev.witan.api.entity.EntityRef;
import dev.witan.api.entity.EntityType;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.v1.CommandResult;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntitySubmitRequest;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Flow;

/** The calls on one entity. */
record EntityCalls<C, R>(Client client, EntityType<C, R> type, String id, Optional<Claim> fence)
    implements EntityRef<C, R> {
  /**
   * One request of a pipeline holds so many bytes, and each command counts for a 256th at least.
   */
  private static final long BATCH_BYTES = 256 << 10;

  @Override
  public CompletionStage<Machines.Reply<R>> submit(C command) {
    return submit(command, request());
  }

  @Override
  public CompletionStage<Machines.Reply<R>> submit(C command, String requestId) {
    checkArgument(!requestId.isEmpty(), "A request id cannot be empty.");
    return submit(command, request().setRequestId(requestId));
  }

  /** One request is under way at a time, so no command can overtake another through a retry. */
  @Override
  public Flow<C, Machines.Reply<R>, NotUsed> pipeline() {
    return Flow.<C>create()
        .map(this::encode)
        .<List<Result<ByteString>>>batchWeighted(
            BATCH_BYTES,
            command -> Math.max(BATCH_BYTES / 256, command.fold(ByteString::size, error -> 0)),
            first -> new ArrayList<>(List.of(first)),
            (batch, next) -> {
              batch.add(next);
              return batch;
            })
        .via(oneAtATime());
  }

  /**
   * A failure takes its place among the replies, since a failed stage would drop those before it.
   */
  private Flow<List<Result<ByteString>>, Machines.Reply<R>, NotUsed> oneAtATime() {
    return Flow.<List<Result<ByteString>>>create()
        .scanAsync(
            new Answers<R>(List.of(), Optional.empty()),
            (last, batch) ->
                last.failure().isPresent()
                    ? completedFuture(last)
                    : sendAll(batch, new ArrayList<>()))
        .mapConcat(Answers::inOrder)
        .map(Supplier::get);
  }

  /** The replies to a batch, which are decoded as they are asked for, and why it got no further. */
  private record Answers<R>(List<Supplier<Machines.Reply<R>>> replies, Optional<Failed> failure) {
    Iterable<Supplier<Machines.Reply<R>>> inOrder() {
      return Iterables.concat(
          replies,
          failure.stream()
              .<Supplier<Machines.Reply<R>>>map(
                  failed ->
                      () -> {
                        throw new WitanException(failed);
                      })
              .toList());
    }
  }

  @Override
  public CompletionStage<Machines.Reply<R>> query(C command) {
    return query(command, false);
  }

  @Override
  public CompletionStage<Machines.Reply<R>> queryLocal(C command) {
    return query(command, true);
  }

  @Override
  public EntityRef<C, R> fencedBy(Claim claim) {
    return new EntityCalls<>(client, type, id, Optional.of(claim));
  }

  private CompletionStage<Machines.Reply<R>> submit(
      C command, EntitySubmitRequest.Builder request) {
    return call(
        command,
        true,
        bytes ->
            client
                .entities
                .submit(request.addCommands(bytes))
                .thenApply(response -> reply(response.getResults(0), response.getVersion())));
  }

  private CompletionStage<Machines.Reply<R>> query(C command, boolean local) {
    var request =
        EntityQueryRequest.newBuilder().setType(type.name()).setId(id).setSerializable(local);
    return call(
        command,
        false,
        bytes ->
            client
                .retries
                .patiently(Rpc.ENTITY_QUERY, request.setCommand(bytes).build())
                .thenApply(response -> decode(response.getReply(), response.getVersion(), false)));
  }

  private CompletionStage<Machines.Reply<R>> call(
      C command, boolean writes, Function<ByteString, CompletionStage<Machines.Reply<R>>> send) {
    return encode(command)
        .fold(
            bytes ->
                client.tracked(
                    send.apply(bytes)
                        .exceptionally(
                            failure -> new Machines.Failure<>(Failures.reply(failure, writes)))),
            error -> completedFuture(refused(error)));
  }

  /** Sends the commands that have no reply yet, until all have one. */
  private CompletionStage<Answers<R>> sendAll(
      List<Result<ByteString>> batch, List<Supplier<Machines.Reply<R>>> replies) {
    while (replies.size() < batch.size()
        && batch.get(replies.size()) instanceof Result.Failed<ByteString> failed)
      replies.add(() -> refused(failed.error()));
    if (replies.size() == batch.size())
      return completedFuture(new Answers<>(replies, Optional.empty()));
    EntitySubmitRequest.Builder request = request();
    batch.subList(replies.size(), batch.size()).stream()
        .takeWhile(command -> command instanceof Result.Ok)
        .forEach(command -> request.addCommands(command.orThrow()));
    return client
        .tracked(client.entities.submit(request))
        .thenCompose(
            response -> {
              for (CommandResult result : response.getResultsList())
                replies.add(() -> reply(result, response.getVersion()));
              return sendAll(batch, replies);
            })
        .exceptionally(
            failure -> new Answers<>(replies, Optional.of(Failures.reply(failure, true))));
  }

  private EntitySubmitRequest.Builder request() {
    var request = EntitySubmitRequest.newBuilder().setType(type.name()).setId(id);
    fence.ifPresent(
        claim ->
            request
                .getFenceBuilder()
                .setKey(KvWire.bytes(claim.key()))
                .setCreateRevision(claim.fencingToken()));
    return request;
  }

  private Result<ByteString> encode(C command) {
    byte[] bytes;
    try {
      bytes = type.commandCodec().encode(command);
    } catch (Throwable e) {
      return Result.failed(
          new RpcError(Code.INVALID_ARGUMENT, "Encoding the command threw " + e)
              .because(RpcError.Reason.MACHINE));
    }
    return bytes.length <= EntityLimits.ITEM_BYTES
        ? Result.ok(ByteString.copyFrom(bytes))
        : Result.failed(
            new RpcError(
                Code.INVALID_ARGUMENT,
                "The command has %d bytes, past the limit of %d"
                    .formatted(bytes.length, EntityLimits.ITEM_BYTES)));
  }

  private Machines.Reply<R> reply(CommandResult result, int version) {
    return switch (result.getOutcomeCase()) {
      case REPLY -> decode(result.getReply(), version, true);
      case FULL -> failure(Failed.Reason.FULL, false, result.getFull());
      case NO_SPACE -> failure(Failed.Reason.ALARM, false, result.getNoSpace());
      case THREW, OUTCOME_NOT_SET -> failure(Failed.Reason.MACHINE, false, result.getThrew());
    };
  }

  private Machines.Reply<R> decode(ByteString reply, int version, boolean wrote) {
    try {
      return new Machines.Replied<>(type.replyCodec().decode(reply.toByteArray()), version);
    } catch (Throwable e) {
      return failure(
          Failed.Reason.MACHINE, wrote, "The command ran, and decoding its reply threw " + e);
    }
  }

  private Machines.Reply<R> refused(RpcError error) {
    return new Machines.Failure<>(Failures.reply(new RpcException(error), false));
  }

  private Machines.Reply<R> failure(Failed.Reason reason, boolean mayHaveHappened, String message) {
    return new Machines.Failure<>(new Failed(reason, mayHaveHappened, message));
  }
}
