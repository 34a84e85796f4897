package dev.witan.faults;

import static com.google.protobuf.ByteString.copyFromUtf8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.faults.Op.Answer;
import dev.witan.faults.Op.Done;
import dev.witan.faults.Op.Refused;
import dev.witan.faults.Op.Request;
import dev.witan.faults.Op.Unknown;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Makes calls on keys, each once, and records them. */
final class KvClient {
  static final String REGISTER = "register/";

  /** Few, so that calls contend. */
  static final List<String> REGISTERS = IntStream.range(0, 6).mapToObj(i -> REGISTER + i).toList();

  /** Long enough to be carried through an election. */
  static final Duration WRITE_DEADLINE = Duration.ofSeconds(3);

  /** Short, so that a member which wakes up deposed finds a read that began after its successor. */
  private static final Duration READ_DEADLINE = Duration.ofSeconds(1);

  private static final Set<Code> REFUSALS = Set.of(Code.NOT_FOUND, Code.FAILED_PRECONDITION);
  private static final Set<Code> UNDECIDED =
      Set.of(Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.CANCELLED);

  private final Recorder recorder;
  private final Boundary boundary;
  private final AtomicLong values = new AtomicLong();

  KvClient(Recorder recorder, Boundary boundary) {
    this.recorder = recorder;
    this.boundary = boundary;
  }

  static ByteString endOf(String prefix) {
    return copyFromUtf8(prefix + "~");
  }

  String freshValue() {
    return "v" + values.incrementAndGet();
  }

  @CanIgnoreReturnValue
  Answer call(Node node, Request request) {
    Message message = encode(request);
    long invoked = recorder.now();
    Result<Message> result =
        boundary.call(node, message, request.writes() ? WRITE_DEADLINE : READ_DEADLINE);
    long completed = recorder.now();
    Answer answer = result.fold(KvClient::decode, error -> failure(node, error));
    recorder.ops.add(new Op(node.toString(), invoked, completed, request, answer));
    // A dead member fails calls at once.
    if (!(answer instanceof Done)) Pace.pause(100);
    return answer;
  }

  /** The plainest call that does it. */
  private static Message encode(Request request) {
    if (!request.writes() && request.reads().size() == 1)
      return get(request.reads().get(0)).build();
    if (!request.writes() && request.reads().equals(REGISTERS))
      return get(REGISTER).setRangeEnd(endOf(REGISTER)).build();
    if (request.writes()
        && request.equals(Request.put(request.puts().get(0), request.value(), request.lease())))
      return put(request.puts().get(0), request).setPrevKv(true).build();
    var txn = TxnRequest.newBuilder();
    request
        .guards()
        .forEach(
            (key, revision) ->
                txn.addCompare(
                    Compare.newBuilder()
                        .setKey(copyFromUtf8(key))
                        .setTarget(Compare.CompareTarget.MOD)
                        .setModRevision(revision)));
    for (String key : request.reads()) {
      var read = RequestOp.newBuilder().setRequestRange(get(key));
      txn.addSuccess(read).addFailure(read);
    }
    for (String key : request.puts())
      txn.addSuccess(RequestOp.newBuilder().setRequestPut(put(key, request)));
    for (String key : request.deletes())
      txn.addSuccess(
          RequestOp.newBuilder()
              .setRequestDeleteRange(DeleteRangeRequest.newBuilder().setKey(copyFromUtf8(key))));
    return txn.build();
  }

  private static RangeRequest.Builder get(String key) {
    return RangeRequest.newBuilder().setKey(copyFromUtf8(key));
  }

  private static PutRequest.Builder put(String key, Request request) {
    return PutRequest.newBuilder()
        .setKey(copyFromUtf8(key))
        .setValue(copyFromUtf8(request.value()))
        .setLease(request.lease());
  }

  private static Answer decode(Message response) {
    if (response instanceof RangeResponse range)
      return new Done(range.getHeader().getRevision(), true, versions(range));
    if (response instanceof PutResponse put)
      return new Done(
          put.getHeader().getRevision(),
          true,
          put.hasPrevKv() ? List.of(Version.of(put.getPrevKv())) : List.of());
    var txn = (TxnResponse) response;
    return new Done(
        txn.getHeader().getRevision(),
        txn.getSucceeded(),
        txn.getResponsesList().stream()
            .flatMap(each -> versions(each.getResponseRange()).stream())
            .toList());
  }

  static List<Version> versions(RangeResponse range) {
    return range.getKvsList().stream().map(Version::of).toList();
  }

  private Answer failure(Node node, RpcError error) {
    if (REFUSALS.contains(error.code())) return new Refused(error.message());
    // A connection that breaks can end a call with almost any code.
    if (!UNDECIDED.contains(error.code())) recorder.note(node + " failed a call with " + error);
    return new Unknown(error.code() + " " + error.message());
  }
}
