package dev.witan.client;

import static dev.witan.client.grpc.Failures.replying;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.witan.api.Ack;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.StateMachine;
import dev.witan.api.Transaction;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.v1.MachineRequest;
import java.util.concurrent.CompletionStage;

/** The commands on keys and on state machines. Every stage completes normally. */
record KvCommands(Retries retries) {
  CompletionStage<Kv.GetReply> get(Kv.Get get) {
    return range(Read.of(Keys.of(get.key())))
        .thenApply(
            reply -> {
              if (!(reply instanceof Kv.Page page)) return (Failed) reply;
              return page.entries().isEmpty()
                  ? new Kv.Missing(page.revision())
                  : new Kv.Found(page.entries().get(0), page.revision());
            });
  }

  CompletionStage<Kv.RangeReply> range(Read read) {
    var call = retries.repeatable(Rpc.RANGE, KvWire.range(read));
    return replying(call, false, page -> KvWire.page(page, page.getHeader().getRevision()));
  }

  CompletionStage<Kv.PutReply> put(Kv.Put put) {
    var call = retries.once(Rpc.PUT, KvWire.put(new Op.Put(put.key(), put.value(), put.lease())));
    return replying(call, true, done -> new Kv.Stored(done.getHeader().getRevision()));
  }

  CompletionStage<Kv.DeleteReply> delete(Keys keys) {
    var call = retries.once(Rpc.DELETE, KvWire.delete(keys));
    return replying(
        call, true, done -> new Kv.Deleted(done.getDeleted(), done.getHeader().getRevision()));
  }

  CompletionStage<Kv.TxnReply> txn(Transaction txn) {
    boolean writes = KvWire.writes(txn);
    TxnRequest request = KvWire.txn(txn);
    var call = writes ? retries.once(Rpc.TXN, request) : retries.repeatable(Rpc.TXN, request);
    return replying(call, writes, done -> KvWire.committed(done, done.getHeader().getRevision()));
  }

  CompletionStage<Ack> compact(long revision) {
    return ack(
        retries.once(Rpc.COMPACT, CompactionRequest.newBuilder().setRevision(revision).build()));
  }

  <C, R> CompletionStage<Machines.Reply<R>> run(
      StateMachine<?, C, R> machine, C command, boolean writes) {
    MachineRequest request;
    try {
      request =
          MachineRequest.newBuilder()
              .setMachine(machine.name())
              .setCommand(ByteString.copyFrom(machine.commandCodec().encode(command)))
              .build();
    } catch (Throwable e) {
      return completedFuture(
          new Machines.Failure<>(
              new Failed(Failed.Reason.MACHINE, false, "Encoding the command threw " + e)));
    }
    return (writes ? retries.once(Rpc.SUBMIT, request) : retries.repeatable(Rpc.QUERY, request))
        .handle(
            (response, failure) -> {
              if (failure != null) return new Machines.Failure<>(Failures.reply(failure, writes));
              try {
                return new Machines.Replied<>(
                    machine.replyCodec().decode(response.getReply().toByteArray()),
                    response.getVersion());
              } catch (Throwable e) {
                return new Machines.Failure<>(
                    new Failed(
                        Failed.Reason.MACHINE,
                        writes,
                        "The command ran, and decoding its reply threw " + e));
              }
            });
  }

  static CompletionStage<Ack> ack(CompletionStage<?> write) {
    return replying(write, true, done -> new Ack.Ok());
  }
}
