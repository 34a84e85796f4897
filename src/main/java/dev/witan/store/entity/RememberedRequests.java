package dev.witan.store.entity;

import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import com.google.protobuf.Message;
import dev.witan.api.entity.EntityLimits;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowWriter;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.RememberedRequest;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.v1.CommandResult;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import java.util.Optional;

/**
 * The answers by which a retry runs nothing. They are kept by the period in which they were given,
 * and a whole period is forgotten at once when it is the last but one.
 */
record RememberedRequests(MachineStates states, String user, EntitySubmitRequest request) {
  private static final long PERIOD_MILLIS = EntityLimits.REQUEST_MEMORY.toMillis();

  /** A type may remember as much as its quota, and at least this. */
  private static final long SMALLEST_LIMIT = 64 << 20;

  private static final String REPEATED =
      "witan: this command failed when its request first ran, and the error's text is not remembered: to try it again, send it under a new request id";

  /** When the type next has requests to forget. */
  static long expiryDue(EntityTypeState type) {
    return MachineStates.rememberedBytes(type) == 0
        ? Long.MAX_VALUE
        : (type.getPeriod() + 1) * PERIOD_MILLIS;
  }

  /** Moves the type on to the present period. */
  static MachineStates expire(MachineStates states, String name, RowWriter writer) {
    MachineState machine = states.get(name);
    EntityTypeState type = machine.getEntities();
    long period = states.time() / PERIOD_MILLIS;
    if (period == type.getPeriod()) return states;
    MachineState.Builder next = machine.toBuilder();
    next.getEntitiesBuilder()
        .setPeriod(period)
        .clearRecentRequests()
        .setOlderRequests(
            period == type.getPeriod() + 1
                ? type.getRecentRequests()
                : RowTotals.getDefaultInstance());
    if (MachineStates.rememberedBytes(next.getEntities()) == MachineStates.rememberedBytes(type))
      return states.with(next.build());
    byte[] from = RowKeys.requests(type.getNumber(), 0);
    byte[] to = RowKeys.requests(type.getNumber(), period - 1);
    return states.with(next.build()).with(writer.deleteRange(states.rows(), from, to));
  }

  /** How the request ends without being run, if it does. */
  Optional<Result<Message>> settle() {
    if (request.getRequestId().isEmpty()) return Optional.empty();
    EntityTypeState type = type();
    byte[] row = states.rows().get(key(type.getPeriod()));
    if (row == null && type.getOlderRequests().getRows() > 0)
      row = states.rows().get(key(type.getPeriod() - 1));
    if (row != null) {
      RememberedRequest known = MachineEdit.parse(RememberedRequest.parser(), row);
      if (known.getSequence() > request.getSequence()) return failed(MachineErrors.SUPERSEDED);
      if (known.getSequence() == request.getSequence())
        return known.getDigest() == digest()
            ? Optional.of(
                Result.ok(
                    withErrorTexts(
                        MachineEdit.parse(
                            EntitySubmitResponse.parser(), known.getResponse().toByteArray()),
                        REPEATED)))
            : failed(MachineErrors.ID_REUSED);
    }
    long firstSent = request.getFirstSentMillis();
    if (firstSent != 0
        && (firstSent < states.time() - PERIOD_MILLIS
            || firstSent <= states.head().getAuthSwitchedMillis()))
      return failed(MachineErrors.TOO_OLD);
    // Ids that are used again have more room, and known ones the most, so the type can still be
    // drained.
    long limit = Math.max(SMALLEST_LIMIT, type.getQuotaBytes());
    int spareEighths = request.getSequence() == 0 ? 0 : row == null ? 1 : 2;
    return MachineStates.rememberedBytes(type) - limit >= limit / 8 * spareEighths
        ? failed(MachineErrors.remembersTooMuch(request.getType()))
        : Optional.empty();
  }

  /** The states with the request's answer. */
  MachineStates remember(EntitySubmitResponse response) {
    if (request.getRequestId().isEmpty()) return states;
    var edit = new MachineEdit(states);
    edit.put(
        edit.type(request.getType()).getRecentRequestsBuilder(),
        key(type().getPeriod()),
        RememberedRequest.newBuilder()
            .setSequence(request.getSequence())
            .setDigest(digest())
            .setResponse(withErrorTexts(response, "").toByteString())
            .build()
            .toByteArray());
    return edit.result();
  }

  /** An error's own text varies with the JVM, its locale and the release, so none is stored. */
  private static EntitySubmitResponse withErrorTexts(EntitySubmitResponse response, String text) {
    if (Iterables.all(response.getResultsList(), CommandResult::hasReply)) return response;
    EntitySubmitResponse.Builder edited = response.toBuilder();
    for (CommandResult.Builder result : edited.getResultsBuilderList()) {
      if (result.hasThrew()) result.setThrew(text);
      if (result.hasFull()) result.setFull(text);
      if (result.hasNoSpace()) result.setNoSpace(text);
    }
    return edited.build();
  }

  private EntityTypeState type() {
    return states.get(request.getType()).getEntities();
  }

  private byte[] key(long period) {
    return RowKeys.request(type().getNumber(), period, user, request);
  }

  private long digest() {
    var content =
        EntitySubmitRequest.newBuilder()
            .setId(request.getId())
            .addAllCommands(request.getCommandsList());
    return Hashing.farmHashFingerprint64().hashBytes(content.build().toByteArray()).asLong();
  }

  private static Optional<Result<Message>> failed(RpcError error) {
    return Optional.of(Result.failed(error));
  }
}
