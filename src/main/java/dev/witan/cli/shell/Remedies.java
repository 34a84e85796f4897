package dev.witan.cli.shell;

import dev.witan.client.grpc.StepException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;

/** What a command's user can do about a call that failed. */
public final class Remedies {
  private Remedies() {}

  /** What failed, and what may mend it. */
  public static String explain(StepException failure) {
    return (failure.getMessage() + " " + adviceOn(failure.error())).strip();
  }

  private static String adviceOn(RpcError error) {
    if (error.inDoubt())
      return "It may have taken effect, or may yet, so check before you repeat it.";
    if (error.code() == Code.DEADLINE_EXCEEDED)
      return "Check --endpoints and witan status, or raise --command-timeout.";
    if (error.code() == Code.UNIMPLEMENTED) return "That is not Witan. Use etcdctl there.";
    return switch (error.reason()) {
      case WRONG_PASSWORD -> "Check --user and its password.";
      case LOGIN_NEEDED -> "The cluster needs a login: pass --user.";
      case PERMISSION_DENIED -> "Pass a --user whose roles allow it.";
      case NOT_LISTENING ->
          "Nothing listens there. Start a member, or pass the --endpoints of one that runs.";
      case UNREACHABLE ->
          "Check --endpoints, with http or https, and for TLS --cacert, --cert and --key.";
      case NO_LEADER, NO_SPACE, CORRUPT -> "See witan status.";
      case NOT_FOR_LEARNERS -> "Pass a voter's URL in --endpoints.";
      case COMPACTED -> "That history is gone. Pass a later --rev, or none.";
      case FUTURE_REVISION -> "Pass an earlier --rev, or none.";
      case LEASE_GONE -> "It may have expired. Check --lease, which is in hex.";
      case REQUEST_TOO_LARGE -> "The members' --max-request-bytes sets the limit.";
      default -> "";
    };
  }
}
