package dev.witan.recipes;

import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Failures;
import java.util.EnumSet;
import java.util.Set;
import org.slf4j.Logger;

/** Logs why a recipe has to try again, once for each cause. One thread at a time may use it. */
final class Complaints {
  private final Logger log;
  private final String what;
  private final Set<Failed.Reason> logged = EnumSet.noneOf(Failed.Reason.class);

  Complaints(Logger log, String what) {
    this.log = log;
    this.what = what;
  }

  /** Whether to try again. An operator can mend every cause but a stop. */
  boolean add(Throwable failure) {
    WitanException cause = Failures.exception(failure);
    if (cause.reason() == Failed.Reason.STOPPED) return false;
    if (logged.add(cause.reason()))
      log.error("{}, and will keep trying: {}", what, cause.getMessage());
    return true;
  }

  void clear() {
    logged.clear();
  }
}
