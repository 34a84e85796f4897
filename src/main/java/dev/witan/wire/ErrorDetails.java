package dev.witan.wire;

import com.google.common.base.Enums;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import com.google.rpc.Status;
import java.util.Optional;

/**
 * An error's reason and doubt, as gRPC's error details. Only a client that asks gets them, because
 * etcd's Go client knows some errors by comparing whole statuses.
 */
public final class ErrorDetails {
  /** The metadata by which a client asks, with the value {@code true}. */
  public static final String REQUEST = "witan-error-details";

  public static final String TRAILER = "grpc-status-details-bin";
  private static final String DOMAIN = "witan.dev";
  private static final String IN_DOUBT = "may_have_happened";

  private ErrorDetails() {}

  public static byte[] encode(RpcError error) {
    var info =
        ErrorInfo.newBuilder()
            .setDomain(DOMAIN)
            .setReason(error.reason().name())
            .putMetadata(IN_DOUBT, String.valueOf(error.inDoubt()));
    return Status.newBuilder()
        .setCode(error.code().value())
        .setMessage(error.message())
        .addDetails(Any.pack(info.build()))
        .build()
        .toByteArray();
  }

  /** The error, completed by the trailer. Empty if that is not Witan's. */
  public static Optional<RpcError> decode(RpcError error, byte[] trailer) {
    try {
      for (Any detail : Status.parseFrom(trailer).getDetailsList()) {
        ErrorInfo info = detail.unpack(ErrorInfo.class);
        if (info.getDomain().equals(DOMAIN))
          return Optional.of(
              withReason(error, info.getReason())
                  .withDoubt(!info.getMetadataOrDefault(IN_DOUBT, "").equals("false")));
      }
      return Optional.empty();
    } catch (InvalidProtocolBufferException ofAProxy) {
      return Optional.empty();
    }
  }

  /** A newer member may know reasons that this release does not. */
  public static RpcError withReason(RpcError error, String name) {
    return error.because(Enums.getIfPresent(RpcError.Reason.class, name).or(error.reason()));
  }
}
