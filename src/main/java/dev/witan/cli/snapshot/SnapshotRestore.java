package dev.witan.cli.snapshot;

import static dev.witan.cli.shell.Syntax.hidden;
import static dev.witan.cli.shell.Syntax.option;
import static dev.witan.cli.shell.Syntax.toggle;

import com.google.gson.JsonObject;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.backup.BackupException;
import dev.witan.backup.Restore;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.journal.RestoredDirectory;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.start.InitialCluster;
import dev.witan.store.FirstRevision;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** {@code witan snapshot restore}, with the flags of etcd's. */
public final class SnapshotRestore {
  /** Added to a revision that began at the clock, it stays far below 2^53. */
  private static final long MAX_BUMP = 1_000_000_000_000_000L;

  private static final List<OptionSpec> SETTINGS =
      List.of(
          option("--data-dir", "DIR", "An empty or new directory. Default: NAME.witan"),
          option("--name", "NAME", "The member that is to run on it. Default: default"),
          option(
              "--initial-cluster",
              "NAME=URL,...",
              "All founders of the new cluster. Without this flag and the next, those of the member's first start count, or discovery."),
          option("--initial-advertise-peer-urls", "URLS", "Where the others reach this member."),
          option(
              "--initial-cluster-token",
              "TEXT",
              "Only directories with the same token found a cluster together."));

  private SnapshotRestore() {}

  public static CommandLine syntax() {
    return new Usage("snapshot restore", "FILE")
        .about(
            "Make a new cluster's data directory from a backup of Witan, or of etcd 3.4 to 3.7.",
            "Restore the same file for every founder, then start them all.",
            "A folder stands for the newest backup that snapshot save put there.")
        .flags(SETTINGS)
        .flags(
            option(
                "--bump-revision",
                "N",
                "Added to the revision, after which history is compacted, so that caches list again. 0 keeps both. By default the revision rises to the clock in microseconds when the cluster is founded, which is above all that earlier clusters reached."),
            toggle("--mark-compacted", "Compact history even with --bump-revision 0."),
            toggle(
                "--drop-stale-data",
                "Restore a backup that etcd has written to, without the entities and other data that only Witan serves."),
            SnapshotWork.skipHashCheck(),
            // For scripts that were written for etcdutl.
            hidden(option("--initial-memory-map-size", "BYTES", "Ignored.")),
            hidden(option("--wal-dir", "DIR", "Ignored, since a restore writes no log.")))
        .flags(Json.options())
        .examples(
            "witan snapshot restore backup.db --data-dir /var/lib/witan",
            "witan snapshot restore backup.db --name m1 \\",
            "  --initial-cluster m1=http://10.0.0.1:2380,m2=http://10.0.0.2:2380,m3=http://10.0.0.3:2380")
        .exit(Exit.OK, "Restored")
        .exit(Exit.FAILED, "Refused or failed, with nothing changed")
        .exit(Exit.INTERRUPTED, "Interrupted, with nothing changed")
        .syntax();
  }

  public static int run(ParseResult arguments, Terminal terminal) {
    boolean json = Json.isWanted(arguments, terminal);
    Settings settings = settings(arguments);
    var restore =
        new Restore(revision(arguments), settings.initialClusterToken(), founders(settings));
    return SnapshotWork.run(
        terminal,
        work -> {
          RestoredDirectory.requireEmpty(settings.dataDir());
          SnapshotReport report = new SnapshotReport(work.read(arguments));
          if (report.backup().hasStaleData()
              && !arguments.matchedOptionValue("--drop-stale-data", false))
            throw new BackupException(
                "This backup's entities and other data of Witan's are older than its keys. To restore without them, pass --drop-stale-data. To keep them, restore the file that Witan saved.");
          requireBehindClock(restore.revision(), report.backup().contents().start().getRevision());
          long revision = restore.write(report.backup(), settings.dataDir(), work);
          JsonObject result = report.json();
          result.addProperty("data_dir", settings.dataDir().toString());
          result.addProperty("restored_revision", revision);
          terminal.result(
              json
                  ? result.toString()
                  : report.text() + "\n\n" + outcome(restore, settings, revision));
        });
  }

  /** A later restore of the same data would begin at the clock, below this cluster's revisions. */
  private static void requireBehindClock(Restore.Revision wanted, long revision) {
    long clockMicros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    if (wanted instanceof Restore.Bumped bump
        && bump.by() > 0
        && FirstRevision.isClockBehind(revision + bump.by(), clockMicros))
      throw new UsageException(
          "--bump-revision %d would take the revision past the clock, so that a later restore could reuse revisions. Leave the flag out: the cluster then begins above every earlier one."
              .formatted(bump.by()));
  }

  private static String outcome(Restore restore, Settings settings, long revision) {
    List<String> others =
        restore.founders().keySet().stream().filter(name -> !name.equals(settings.name())).toList();
    String history = restore.revision() instanceof Restore.Kept ? "" : ", with history compacted";
    if (restore.revision() instanceof Restore.ByClock)
      history += ". The revision rises to the clock when the cluster is founded";
    String next =
        others.isEmpty()
            ? "Start a member with that --data-dir. Any other founder needs a restore of the same file."
            : "Restore the same file for %s, then start every founder."
                .formatted(MemberLog.escape(String.join(", ", others)));
    return "Restored into %s at revision %d%s.\n%s"
        .formatted(MemberLog.escape(settings.dataDir().toString()), revision, history, next);
  }

  private static Settings settings(ParseResult arguments) {
    Config config = ConfigFactory.empty();
    for (OptionSpec option : SETTINGS) {
      String flag = option.longestName();
      if (!arguments.hasMatchedOption(flag)) continue;
      config = config.withFallback(OptionValue.ofFlag(flag, arguments, "").at(flag.substring(2)));
    }
    return Settings.of(config.atKey("witan"));
  }

  private static Map<String, List<String>> founders(Settings settings) {
    if (!settings.isSet("initial-cluster") && !settings.isSet("initial-advertise-peer-urls"))
      return Map.of();
    Optional<String> fault = InitialCluster.fault(settings);
    if (fault.isPresent()) throw new UsageException(fault.get());
    return InitialCluster.peerUrls(settings);
  }

  private static Restore.Revision revision(ParseResult arguments) {
    Restore.Revision wanted = new Restore.ByClock();
    if (arguments.hasMatchedOption("--bump-revision")) {
      OptionValue bump = OptionValue.ofFlag("--bump-revision", arguments, "");
      wanted = new Restore.Bumped(bump.longIn(0, MAX_BUMP));
    }
    boolean rises = !wanted.equals(new Restore.Bumped(0));
    boolean compacts = arguments.matchedOptionValue("--mark-compacted", rises);
    if (rises && !compacts)
      throw new UsageException(
          "A bumped revision has no history. To keep that, pass --bump-revision 0.");
    return compacts ? wanted : new Restore.Kept();
  }
}
