package dev.witan.cli;

import dev.witan.client.StepException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.List;

/** What a command's user can do about a call that failed. */
final class Remedies {
  /** By the text, because one status code has many causes. */
  private record Remedy(String symptom, String advice) {}

  private static final List<Remedy> KNOWN =
      List.of(
          new Remedy("authentication failed", "Check --user and its password."),
          new Remedy("user name is empty", "The cluster needs a login: pass --user."),
          new Remedy("permission denied", "Pass a --user whose roles allow it."),
          new Remedy(
              "Connection refused",
              "Nothing listens there. Start a member, or pass the --endpoints of one that runs."),
          new Remedy("unknown service witan", "That is not Witan. Use etcdctl there."),
          new Remedy("no leader", "See witan status."),
          new Remedy("space exceeded", "See witan status."),
          new Remedy("corrupt cluster", "See witan status."),
          new Remedy("not supported for learner", "Pass a voter's URL in --endpoints."),
          new Remedy("has been compacted", "That history is gone. Pass a later --rev, or none."),
          new Remedy("future revision", "Pass an earlier --rev, or none."),
          new Remedy("lease not found", "It may have expired. Check --lease, which is in hex."),
          new Remedy("request is too large", "The members' --max-request-bytes sets the limit."));

  private Remedies() {}

  /** What failed, and what may mend it. */
  static String explain(StepException failure) {
    String advice =
        failure.isInDoubt()
            ? "It may have taken effect, or may yet, so check before you repeat it."
            : adviceOn(failure.error());
    return (failure.getMessage() + " " + advice).strip();
  }

  private static String adviceOn(RpcError error) {
    String message = error.message();
    for (Remedy remedy : KNOWN) {
      if (message.contains(remedy.symptom())) return remedy.advice();
    }
    if (error.code() == Code.DEADLINE_EXCEEDED)
      return "Check --endpoints and witan status, or raise --command-timeout.";
    if (message.startsWith("etcdserver:") || message.startsWith("witan:")) return "";
    return error.code() == Code.RESOURCE_EXHAUSTED
        ? ""
        : "Check --endpoints, with http or https, and for TLS --cacert, --cert and --key.";
  }
}
