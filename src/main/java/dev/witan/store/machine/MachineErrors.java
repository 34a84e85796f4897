package dev.witan.store.machine;

import com.google.common.base.Ascii;
import dev.witan.api.Machine;
import dev.witan.api.entity.EntityLimits;
import dev.witan.api.entity.EntityType;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import dev.witan.wire.store.MachineStateOrBuilder;
import io.grpc.Status.Code;

/** Why a call on a machine or a topic fails. */
public final class MachineErrors {
  private static final int MAX_MESSAGE_CHARS = 400;

  public static final RpcError FENCED =
      new RpcError(Code.FAILED_PRECONDITION, "witan: nothing ran, because the claim has ended")
          .because(Reason.LEASE_GONE);
  public static final RpcError ID_REUSED =
      invalid("the request id belongs to another command: give each its own");
  public static final RpcError SUPERSEDED =
      unknown("the request id has been used with a higher sequence since");
  public static final RpcError TOO_OLD =
      unknown(
          "the request was first sent more than %d minutes ago, or before auth was turned on or off"
              .formatted(EntityLimits.REQUEST_MEMORY.toMinutes()));
  public static final RpcError REPLY_DROPPED =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: the commands ran, but too many large replies came at once: ask again with the same request id");
  public static final RpcError OLD_MEMBERS =
      refusal("a member runs an earlier release of Witan: upgrade it first", Reason.MACHINE_ABSENT);

  public static final RpcError STORE_FULL =
      full("the store has reached its limit: free space, and disarm the NOSPACE alarm")
          .because(Reason.NO_SPACE);

  private MachineErrors() {}

  public static RpcError typeFull(String name, long quotaBytes) {
    return full(
        "the entity type %s has reached its quota of %d bytes: delete some of its data, or raise quotaBytes() in a new version"
            .formatted(name, quotaBytes));
  }

  public static String describe(MachineStateOrBuilder state) {
    return (state.hasEntities() ? "the entity type " : "the state machine ") + state.getName();
  }

  public static String describe(Machine machine) {
    return (machine instanceof EntityType ? "the entity type " : "the state machine ")
        + machine.name();
  }

  public static RpcError notInEffect(String name) {
    return refusal(
        "the machine %s is not in effect: start every member with it".formatted(name),
        Reason.MACHINE_ABSENT);
  }

  public static RpcError noTopic(String name) {
    return refusal(
        "the topic %s is not in effect: no entity type that declares it is on every member, or those have been retired"
            .formatted(name),
        Reason.MACHINE_ABSENT);
  }

  public static RpcError retired(String name) {
    return failure(
        "the machine %s has been retired: to use the name again, first start every member without it"
            .formatted(name));
  }

  public static RpcError hasMessages(String name, long messages) {
    return failure(
        "the entity type %s has messages that are not yet delivered (%d): stop its callers and try again, or have them dropped with --drop-messages"
            .formatted(name, messages));
  }

  public static RpcError noEntityType(String name) {
    return invalid("%s is a state machine, and has no entities".formatted(name));
  }

  public static RpcError noStateMachine(String name) {
    return invalid("%s is an entity type: call one of its entities".formatted(name));
  }

  public static RpcError remembersTooMuch(String name) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "witan: the entity type %s remembers too many requests: use each id again with a rising sequence, or raise its quota"
            .formatted(name));
  }

  public static RpcError eventsDropped(String topic, long offset, long oldest) {
    return new RpcError(
            Code.OUT_OF_RANGE,
            "witan: the topic %s no longer has offset %d, and begins at %d: read sooner, or subscribe under a name"
                .formatted(topic, offset, oldest))
        .because(Reason.COMPACTED);
  }

  /** User's code threw, or cannot be run. */
  public static RpcError failure(String what) {
    return refusal(what, Reason.MACHINE);
  }

  public static RpcError full(String what) {
    return refusal(what, Reason.MACHINE_FULL).withCode(Code.RESOURCE_EXHAUSTED);
  }

  public static RpcError invalid(String what) {
    return refusal(what, Reason.INVALID).withCode(Code.INVALID_ARGUMENT);
  }

  private static RpcError unknown(String cause) {
    return refusal(cause + ", so whether it ran is no longer known", Reason.REQUEST_FORGOTTEN)
        .withDoubt(true);
  }

  private static RpcError refusal(String what, Reason reason) {
    return new RpcError(
            Code.FAILED_PRECONDITION, Ascii.truncate("witan: " + what, MAX_MESSAGE_CHARS, "..."))
        .because(reason);
  }
}
