package dev.witan.persistence;

import com.typesafe.config.Config;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.pekko.persistence.CapabilityFlag;
import org.apache.pekko.persistence.japi.journal.JavaJournalSpec;
import org.apache.pekko.persistence.japi.snapshot.JavaSnapshotStoreSpec;
import org.scalatest.Args;
import org.scalatest.Reporter;
import org.scalatest.events.TestFailed;
import org.scalatest.events.TestSucceeded;
import scala.Option;

/**
 * Runs a suite of Pekko's TCK with every option on, and gives each test's failure, if any. It needs
 * ScalaTest, so {@code Tck} compiles it only when it is to run.
 */
public final class TckRun implements BiFunction<String, Config, Map<String, Optional<Throwable>>> {
  @Override
  public Map<String, Optional<Throwable>> apply(String plugin, Config config) {
    var outcomes = new LinkedHashMap<String, Optional<Throwable>>();
    Reporter reporter =
        event -> {
          if (event instanceof TestSucceeded passed)
            outcomes.put(passed.testName(), Optional.empty());
          if (event instanceof TestFailed failed)
            outcomes.put(failed.testName(), Optional.of(failed.throwable().get()));
        };
    // Java cannot name Scala's methods called default, but it can name those for default arguments.
    var args =
        new Args(
            reporter,
            Args.apply$default$2(),
            Args.apply$default$3(),
            Args.apply$default$4(),
            Args.apply$default$5(),
            Args.apply$default$6(),
            Args.apply$default$7(),
            Args.apply$default$8(),
            Args.apply$default$9(),
            Args.apply$default$10());
    (plugin.equals("journal")
            ? new Journal(config).run(Option.empty(), args)
            : new Snapshots(config).run(Option.empty(), args))
        .waitUntilCompleted();
    return outcomes;
  }

  private static final class Journal extends JavaJournalSpec {
    Journal(Config config) {
      super(config);
    }

    @Override
    public CapabilityFlag supportsMetadata() {
      return CapabilityFlag.on();
    }
  }

  private static final class Snapshots extends JavaSnapshotStoreSpec {
    Snapshots(Config config) {
      super(config);
    }

    @Override
    public CapabilityFlag supportsMetadata() {
      return CapabilityFlag.on();
    }
  }
}
