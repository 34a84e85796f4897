package dev.witan.persistence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.FindSavedResponse;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.ReadPartRequest;
import dev.witan.wire.v1.Saved;
import dev.witan.wire.v1.SavedContent;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;

/** Sends and fetches snapshots and durable states, in parts that fit into requests. */
record SavedValues(StoreLink store) {
  /** A value that is replaced during each of so many reads is not worth chasing. */
  private static final int LOAD_TRIES = 5;

  /** A state that is deleted has no bytes. */
  record Loaded(Saved saved, ByteString bytes) {
    SavedContent content() {
      try {
        return SavedContent.parseFrom(bytes);
      } catch (InvalidProtocolBufferException e) {
        throw new IllegalStateException(
            "What is saved was not written by this plugin. Delete it.", e);
      }
    }
  }

  private record Download(ByteString bytes, int parts, boolean gone) {}

  /** {@code as} makes the change that saves it, as a snapshot or as a state. */
  CompletionStage<Boolean> save(
      String id,
      PersistChange.Save.Builder save,
      SavedContent content,
      BiFunction<PersistChange.Builder, PersistChange.Save, PersistChange.Builder> as) {
    PersistChange base = StoreLink.newChange(id).build();
    ByteString bytes = content.toByteString();
    int size = store.batchBytes;
    int earlier = Math.max(0, bytes.size() - 1) / size;
    save.setEarlierParts(earlier).setLastPart(bytes.substring(earlier * size));
    return Steps.until(
            0,
            index -> index == earlier,
            index -> {
              var part =
                  PersistChange.Part.newBuilder()
                      .setIndex(index)
                      .setContent(bytes.substring(index * size, (index + 1) * size));
              return store
                  .make(base.toBuilder().setPart(part).build())
                  .thenApply(made -> index + 1);
            })
        .thenCompose(sent -> store.make(as.apply(base.toBuilder(), save.build()).build()))
        .whenComplete(
            (made, failure) -> {
              if (failure == null || earlier == 0) return;
              // If this fails too, the parts expire.
              var unused = store.delete(base.toBuilder().setAbandon(true).build());
            });
  }

  /** The first that matches, whole. */
  CompletionStage<Optional<Loaded>> load(FindSavedRequest.Builder request) {
    return load(request.setLoad(true).build(), LOAD_TRIES);
  }

  /** Where a search for snapshots goes on, unless it is over. */
  static Optional<FindSavedRequest> after(FindSavedResponse page, FindSavedRequest asked) {
    if (!page.hasContinueAt()) return Optional.empty();
    FindSavedRequest.Builder next = asked.toBuilder();
    next.getSnapshotsBuilder().setMaxSequenceNumber(page.getContinueAt());
    return Optional.of(next.build());
  }

  private CompletionStage<Optional<Loaded>> load(FindSavedRequest request, int tries) {
    return store
        .call(Rpc.FIND_SAVED, request)
        .thenCompose(
            page -> {
              if (page.getFoundCount() == 0)
                return after(page, request)
                    .map(next -> load(next, tries))
                    .orElse(completedFuture(Optional.empty()));
              Saved saved = page.getFound(0);
              return download(request.getPersistenceId(), saved, page.getFirstPart())
                  .thenCompose(
                      whole -> {
                        if (!whole.gone())
                          return completedFuture(Optional.of(new Loaded(saved, whole.bytes())));
                        if (tries > 1) return load(request, tries - 1);
                        throw new WitanException(
                            Failed.Reason.COMPACTED,
                            "What %s has saved was replaced each time that it was read. Stop its other writer."
                                .formatted(request.getPersistenceId()));
                      });
            });
  }

  private CompletionStage<Download> download(String id, Saved saved, ByteString firstPart) {
    return Steps.until(
        new Download(firstPart, 1, false),
        have -> have.gone() || have.parts() >= saved.getParts(),
        have ->
            store
                .call(
                    Rpc.READ_PART,
                    ReadPartRequest.newBuilder()
                        .setPersistenceId(id)
                        .setSerial(saved.getSerial())
                        .setIndex(have.parts())
                        .build())
                .thenApply(
                    part ->
                        new Download(
                            have.bytes().concat(part.getContent()),
                            have.parts() + 1,
                            part.getGone())));
  }
}
