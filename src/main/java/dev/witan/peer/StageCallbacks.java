package dev.witan.peer;

import com.google.common.base.Throwables;
import dev.witan.wire.Stages;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends chains of completion stages without losing an exception. */
final class StageCallbacks {
  private static final Logger log = LoggerFactory.getLogger(StageCallbacks.class);

  private StageCallbacks() {}

  static <T> void onOutcome(
      CompletionStage<T> stage, Consumer<? super T> success, Consumer<Throwable> failure) {
    stage.whenComplete(
        (value, error) -> {
          try {
            if (error == null) success.accept(value);
            else failure.accept(Stages.causeOf(error));
          } catch (RuntimeException bug) {
            log.error("A peer connection's callback failed", bug);
          }
        });
  }

  static void always(CompletionStage<?> stage, Runnable action) {
    onOutcome(stage, value -> action.run(), error -> action.run());
  }

  static String describe(Throwable error) {
    Throwable root = Throwables.getRootCause(error);
    return Objects.requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
  }
}
