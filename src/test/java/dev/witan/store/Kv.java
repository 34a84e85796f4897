package dev.witan.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor.JavaType;
import com.google.protobuf.Message;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.Compare.CompareResult;
import dev.witan.wire.etcd.Compare.CompareTarget;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.stream.Stream;

/** Shorthand for requests and results. Text stands for its Latin-1 bytes. */
public final class Kv {
  private Kv() {}

  public static ByteString bytes(String text) {
    return ByteString.copyFrom(text, ISO_8859_1);
  }

  public static PutRequest.Builder put(String key, String value) {
    return PutRequest.newBuilder().setKey(bytes(key)).setValue(bytes(value));
  }

  public static RangeRequest.Builder get(String key) {
    return range(key, "");
  }

  public static RangeRequest.Builder all() {
    return range("\0", "\0");
  }

  public static RangeRequest.Builder range(String key, String end) {
    return RangeRequest.newBuilder().setKey(bytes(key)).setRangeEnd(bytes(end));
  }

  public static DeleteRangeRequest.Builder delete(String key, String end) {
    return DeleteRangeRequest.newBuilder().setKey(bytes(key)).setRangeEnd(bytes(end));
  }

  public static CompactionRequest.Builder compact(long revision) {
    return CompactionRequest.newBuilder().setRevision(revision);
  }

  public static Compare.Builder compare(String key, CompareTarget target, CompareResult result) {
    return Compare.newBuilder().setKey(bytes(key)).setTarget(target).setResult(result);
  }

  /** A txn that runs these requests if its compares hold. */
  public static TxnRequest.Builder txn(Message.Builder... success) {
    return TxnRequest.newBuilder().addAllSuccess(Stream.of(success).map(Kv::op).toList());
  }

  public static RequestOp op(Message.Builder request) {
    return (RequestOp) wrap(RequestOp.newBuilder(), request.build());
  }

  public static Command command(Message request) {
    return (Command) wrap(Command.newBuilder(), request);
  }

  private static Message wrap(Message.Builder wrapper, Message request) {
    var field =
        wrapper.getDescriptorForType().getFields().stream()
            .filter(candidate -> candidate.getJavaType() == JavaType.MESSAGE)
            .filter(candidate -> candidate.getMessageType().equals(request.getDescriptorForType()))
            .findFirst()
            .orElseThrow();
    return wrapper.setField(field, request).build();
  }

  @CanIgnoreReturnValue
  public static Message apply(Store store, Message.Builder request) {
    return value(Stores.whole(store.apply(command(request.build()))));
  }

  public static RangeResponse read(Store store, RangeRequest.Builder request) {
    return Stores.range(store.view(), request.build());
  }

  /** Also asserts that the refused request changed nothing. */
  public static RpcError refusal(Store store, Message.Builder request) {
    ByteString before = saved(store.view());
    Result<?> result =
        request.build() instanceof RangeRequest range
            ? store.view().range(range)
            : store.apply(command(request.build()));
    assertThat(result).isInstanceOf(Result.Failed.class);
    assertThat(saved(store.view())).isEqualTo(before);
    return ((Result.Failed<?>) result).error();
  }

  public static <T> T value(Result<T> result) {
    if (result instanceof Result.Ok<T> ok) return ok.value();
    throw new AssertionError(result);
  }

  public static List<String> keys(RangeResponse response) {
    return response.getKvsList().stream().map(kv -> kv.getKey().toString(ISO_8859_1)).toList();
  }

  public static KeyValue kv(String key, String value, long created, long modified, long version) {
    return KeyValue.newBuilder()
        .setKey(bytes(key))
        .setValue(bytes(value))
        .setCreateRevision(created)
        .setModRevision(modified)
        .setVersion(version)
        .build();
  }

  public static ByteString saved(StoreView view) {
    return Stores.saved(view);
  }

  public static void sweepAll(Store store) {
    boolean more = true;
    while (more) more = store.sweep();
  }
}
