package dev.witan.client.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.auth.AccessErrors;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.Waits;
import dev.witan.testkit.Inside;
import dev.witan.wire.ErrorDetails;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.RangeRequest;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.protobuf.StatusProto;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ErrorDetailsTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(1);

  @Test
  void theFieldsDecideWhateverTheWordsSay() {
    var machine =
        new RpcError(
            Code.FAILED_PRECONDITION,
            "threw: lease not found, permission denied",
            Reason.MACHINE,
            false);
    var dropped =
        new RpcError(
            Code.RESOURCE_EXHAUSTED, "etcdserver: too many requests", Reason.OVERLOADED, true);

    assertThat(List.of(machine, dropped))
        .allSatisfy(error -> assertThat(received(error, true)).isEqualTo(error));
  }

  @Test
  void aReasonOfALaterReleaseLeavesTheCodeToDecide() {
    var error = new RpcError(Code.UNAVAILABLE, "new");

    assertThat(ErrorDetails.withReason(error, "YET_TO_BE_NAMED")).isEqualTo(error);
  }

  @Test
  void etcdsWordsAreReadAsAMemberWouldHaveExplainedThem() throws IllegalAccessException {
    var etcds = new ArrayList<RpcError>();
    for (Class<?> errors :
        List.of(StoreErrors.class, AccessErrors.class, EdgeErrors.class, MemberErrors.class)) {
      for (Field field : errors.getDeclaredFields()) {
        field.setAccessible(true);
        if (field.get(null) instanceof RpcError error && error.message().startsWith("etcdserver:"))
          etcds.add(error);
      }
    }

    assertThat(etcds)
        .hasSizeGreaterThan(30)
        .allSatisfy(error -> assertThat(received(error, false)).isEqualTo(error));
  }

  @Test
  void theOwnWordsOfAMemberThatSendsNoDetailsAreNotTakenForEtcds() {
    var dropped =
        new RpcError(
            Code.RESOURCE_EXHAUSTED,
            "witan: the call was carried out, but its answer was dropped: too many requests");
    var machine =
        new RpcError(
            Code.FAILED_PRECONDITION, "witan: the state machine m threw: request timed out");

    assertThat(received(dropped, false).inDoubt()).isTrue();
    assertThat(received(machine, false).isPassing()).isFalse();
  }

  @Test
  void anAnswerPastTheClientsOwnLimitLeavesAWriteInDoubt() {
    var tooLarge = new RpcError(Code.RESOURCE_EXHAUSTED, "gRPC message exceeds maximum size");

    assertThat(received(tooLarge, false).inDoubt()).isTrue();
  }

  @Test
  void aMemberExplainsOnlyToAClientThatAsks() {
    try (var cluster = Inside.quick(1).start()) {
      var kv = KVClient.create(Inside.grpc(cluster, cluster.leader()), cluster.system());
      var future =
          RangeRequest.newBuilder().setKey(ByteString.copyFromUtf8("k")).setRevision(9).build();

      Throwable plain = Waits.get(kv.range().invoke(future).handle((page, failure) -> failure));
      Throwable asked =
          Waits.get(
              kv.range()
                  .addHeader(ErrorDetails.REQUEST, "true")
                  .invoke(future)
                  .handle((page, failure) -> failure));

      assertThat(Status.trailersFromThrowable(plain).keys()).doesNotContain(ErrorDetails.TRAILER);
      assertThat(StatusProto.fromThrowable(asked).getDetailsList()).hasSize(1);
      assertThat(StatusErrors.of(asked, TIMEOUT)).isEqualTo(StoreErrors.FUTURE_REVISION);
    }
  }

  private static RpcError received(RpcError sent, boolean detailed) {
    var trailers = new Metadata();
    if (detailed)
      trailers.put(
          Metadata.Key.of(ErrorDetails.TRAILER, Metadata.BINARY_BYTE_MARSHALLER),
          ErrorDetails.encode(sent));
    return StatusErrors.of(
        sent.code().toStatus().withDescription(sent.message()).asRuntimeException(trailers),
        TIMEOUT);
  }
}
