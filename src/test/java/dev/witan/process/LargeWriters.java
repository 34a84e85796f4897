package dev.witan.process;

import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.witan.support.Http2;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/**
 * Callers on one connection, who each write a large value and start again at once, whatever the
 * answer. Like gRPC's clients they take turns by the frame, abandon a call that is refused, and
 * queue for a stream.
 */
final class LargeWriters {
  /** Each write also puts a key of its own with this prefix, by which it can be found later. */
  static final String RECEIPTS = "receipt/";

  private static final class Upload {
    String receipt;
    int stream;
    byte[] shared;
    int sent;
    int window = Http2.FIRST_WINDOW;
  }

  final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
  final Map<String, Integer> refusals = new ConcurrentHashMap<>();
  private final String name;
  private final Http2 connection;
  private final List<byte[]> writes;
  private final Map<Integer, Upload> open = new HashMap<>();
  private final Set<Upload> sendable = new LinkedHashSet<>();
  private long window = Http2.FIRST_WINDOW;
  private int started;
  private int allowed = Integer.MAX_VALUE;

  /**
   * @param writes encoded transactions, which all callers share
   */
  LargeWriters(String name, Http2 connection, List<byte[]> writes) {
    this.name = name;
    this.connection = connection;
    this.writes = writes;
  }

  static byte[] putting(String key, ByteString value) {
    var put = PutRequest.newBuilder().setKey(ByteString.copyFromUtf8(key)).setValue(value);
    return TxnRequest.newBuilder()
        .addSuccess(RequestOp.newBuilder().setRequestPut(put))
        .build()
        .toByteArray();
  }

  void run(int callers, BooleanSupplier enough) throws IOException {
    connection.grant(0, 1 << 30);
    while (!enough.getAsBoolean()) {
      if (connection.hasInput()) handle(connection.read());
      else if (open.size() < Math.min(callers, allowed) && window > Http2.MAX_FRAME) start();
      else if (!sendable.isEmpty() && window > 0) sendFrame(sendable.iterator().next());
      else handle(connection.read());
    }
  }

  /** Two encoded messages in a row are read as one, with the operations of both. */
  private void start() throws IOException {
    var upload = new Upload();
    upload.receipt = RECEIPTS + name + "/" + started;
    upload.shared = writes.get(Math.floorMod(upload.receipt.hashCode(), writes.size()));
    upload.stream = connection.open("KV/Txn");
    started++;
    open.put(upload.stream, upload);
    sendable.add(upload);
  }

  private void sendFrame(Upload upload) throws IOException {
    byte[] own = putting(upload.receipt, ByteString.EMPTY);
    byte[] head =
        upload.sent == 0 ? Http2.message(own.length + upload.shared.length, own) : new byte[0];
    int room = (int) Math.min(Math.min(window, upload.window), Http2.MAX_FRAME) - head.length;
    int end = Math.min(upload.shared.length, upload.sent + Math.max(room, 1));
    byte[] payload = Bytes.concat(head, Arrays.copyOfRange(upload.shared, upload.sent, end));
    boolean last = end == upload.shared.length;
    connection.send(Http2.DATA, last ? Http2.END : 0, upload.stream, payload);
    upload.sent = end;
    upload.window -= payload.length;
    window -= payload.length;
    sendable.remove(upload);
    if (!last && upload.window > 0) sendable.add(upload);
  }

  private void handle(Http2.Frame frame) throws IOException {
    Upload upload = open.get(frame.stream());
    if (frame.type() == Http2.WINDOW_UPDATE && frame.stream() == 0)
      window += frame.payload().getInt();
    if (frame.type() == Http2.SETTINGS)
      frame.maxConcurrentStreams().ifPresent(streams -> allowed = streams);
    if (upload == null) return;
    boolean sending = upload.sent < upload.shared.length;
    if (frame.type() == Http2.WINDOW_UPDATE && sending) {
      upload.window += frame.payload().getInt();
      sendable.add(upload);
    } else if (frame.endsCall()) {
      if ("0".equals(frame.headers().get("grpc-status"))) acknowledged.add(upload.receipt);
      else refusals.merge(frame.headers().getOrDefault("grpc-message", "reset"), 1, Integer::sum);
      if (sending) connection.reset(upload.stream);
      open.remove(upload.stream);
      sendable.remove(upload);
    }
  }
}
