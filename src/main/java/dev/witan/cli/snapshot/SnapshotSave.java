package dev.witan.cli.snapshot;

import static dev.witan.cli.shell.Syntax.option;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import dev.witan.backup.BackupDraft;
import dev.witan.backup.BackupException;
import dev.witan.backup.BackupFolder;
import dev.witan.cli.cluster.Survivors;
import dev.witan.cli.shell.BlockingStream;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Remedies;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.journal.StorageException;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.StoppedMember;
import dev.witan.server.MachineJars;
import dev.witan.server.StartupException;
import dev.witan.store.index.KeyRange;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import io.grpc.Status.Code;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** {@code witan snapshot save}, from a running member of Witan or etcd, or from a stopped one. */
public record SnapshotSave(Terminal terminal, SnapshotWork work, Path file) {
  /** The result, as {@code --json} prints it. */
  private record Saved(String file, long bytes, String source) {
    String text() {
      return MemberLog.escape("Saved %s from %s to %s".formatted(Words.bytes(bytes), source, file));
    }
  }

  /** Not a call's timeout, since a member measures its whole store before the first part. */
  private static final int STALL_SECONDS = 120;

  private static final RangeRequest PROBE =
      RangeRequest.newBuilder().setKey(KeyRange.OPEN_END).setCountOnly(true).build();

  public static CommandLine syntax() {
    return new Usage("snapshot save", "FILE")
        .about(
            "Save a backup of one revision, from Witan or etcd, while it serves. It works without a quorum.",
            "If FILE is a folder, the backup goes in there, named by the time.")
        .flags(
            option("--data-dir", "DIR", "Read a stopped member's directory, and call no cluster."),
            option(
                "--machine-jars",
                "JARS",
                "With --data-dir: the code of its state machines and entity types, as the server takes it."),
            option("--keep", "N", "With a folder: delete all but the latest N backups there."))
        .asClient()
        .examples(
            "witan snapshot save backup.db",
            "witan snapshot save /backups --keep 24 --endpoints m1:2379,m2:2379,m3:2379",
            "witan snapshot save backup.db --data-dir /var/lib/witan")
        .exit(Exit.OK, "Saved, synced and checked")
        .exit(Exit.FAILED, "Failed. An earlier file of that name is intact")
        .exit(Exit.INTERRUPTED, "Interrupted")
        .syntax();
  }

  public static int run(ParseResult arguments, Terminal terminal) {
    boolean json = Json.isWanted(arguments, terminal);
    String operand = Usage.operands(arguments).get(0);
    Path given = SnapshotWork.path("FILE", operand);
    var folder = new BackupFolder(given);
    boolean dated = Files.isDirectory(given);
    boolean prunes = arguments.hasMatchedOption("--keep");
    if (!dated && (prunes || operand.endsWith("/")))
      throw new UsageException(
          "There is no folder %s. Make it, or name a file and leave out --keep.".formatted(given));
    int keep = OptionValue.ofFlag("--keep", arguments, 1).intIn(1, 1_000_000);
    Path file = dated ? folder.fileFor(Instant.now()) : given;
    return SnapshotWork.run(
        terminal,
        work -> {
          Saved saved = new SnapshotSave(terminal, work, file).from(arguments);
          terminal.result(json ? Json.of(saved) : saved.text());
          if (prunes) folder.prune(file, keep).forEach(old -> terminal.note("Deleted " + old));
        });
  }

  private Saved from(ParseResult arguments)
      throws BackupException, StorageException, MemberException {
    if (arguments.hasMatchedOption("--data-dir")) {
      if (arguments.hasMatchedOption("--endpoints"))
        throw new UsageException("Save from --data-dir or from --endpoints, not from both.");
      return fromDirectory(
          SnapshotWork.path("--data-dir", arguments.matchedOptionValue("--data-dir", "")),
          machines(arguments));
    }
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
      return fromCluster(connections);
    }
  }

  private static MachineCatalog machines(ParseResult arguments) throws BackupException {
    List<Path> jars =
        Splitter.on(',')
            .trimResults()
            .omitEmptyStrings()
            .splitToStream(arguments.matchedOptionValue("--machine-jars", ""))
            .map(jar -> SnapshotWork.path("--machine-jars", jar))
            .toList();
    try {
      return MachineJars.addTo(MachineCatalog.EMPTY, jars);
    } catch (StartupException e) {
      throw new BackupException(requireNonNull(e.getMessage()));
    }
  }

  private Saved fromDirectory(Path directory, MachineCatalog machines)
      throws BackupException, StorageException, MemberException {
    try (var draft = new BackupDraft(file)) {
      terminal.progress("Reading " + directory);
      StoppedMember.read(
          directory,
          draft.scratch(),
          machines,
          (view, unconfirmed) -> {
            if (unconfirmed > 0)
              terminal.note(
                  "The backup includes entries that this member did not yet know to be committed: %d."
                      .formatted(unconfirmed));
            draft.write(view, work);
          });
      return new Saved(file.toString(), draft.publish(work), directory.toString());
    }
  }

  /** A member sends what it has, so a linearizable read first shows that it has everything. */
  private Saved fromCluster(Connections connections) throws BackupException {
    var doubtful = new LinkedHashMap<Connection, StatusResponse>();
    var failures = new ArrayList<StepException>();
    for (Connection member : connections.all()) {
      work.requireWanted();
      try {
        member.open();
        // A refusal must not pass for the want of a quorum.
        member.require(
            "read", member.call(Rpc.RANGE, PROBE.toBuilder().setSerializable(true).build()));
        if (member.call(Rpc.RANGE, PROBE).join() instanceof Result.Ok)
          return download(member, connections);
        doubtful.put(
            member,
            member.require(
                "get the status", member.call(Rpc.STATUS, StatusRequest.getDefaultInstance())));
      } catch (StepException e) {
        failures.add(e);
      }
    }
    work.requireWanted();
    if (doubtful.isEmpty()) {
      failures.subList(1, failures.size()).forEach(other -> terminal.note(Remedies.explain(other)));
      throw failures.get(0);
    }
    var survivors = new Survivors<>(doubtful.keySet(), doubtful);
    Connection furthest = survivors.fullestBackup();
    terminal.note(
        "No endpoint could confirm with a quorum that it is up to date. Saving from %s, the furthest, which may lack the latest writes."
            .formatted(furthest));
    Optional<Connection> ahead = survivors.aheadOfBackup();
    if (ahead.isPresent())
      terminal.note(
          "The log at %s reaches furthest, with entries that this backup lacks and that may have been acknowledged. To include them, stop that member and save from its --data-dir."
              .formatted(ahead.get()));
    return download(furthest, connections);
  }

  private Saved download(Connection member, Connections connections) throws BackupException {
    try (var draft = new BackupDraft(file);
        var download = new BlockingStream<>(member.snapshot(), connections.system())) {
      work.whenStopped(download::close);
      long bytes = 0;
      for (var part = nextPart(download); part.isPresent(); part = nextPart(download)) {
        draft.append(part.get().getBlob());
        bytes += part.get().getBlob().size();
        work.at("Saving", bytes, bytes + part.get().getRemainingBytes());
      }
      return new Saved(file.toString(), draft.publish(work), member.toString());
    } catch (CompletionException e) {
      work.requireWanted();
      throw new StepException("fetch a backup at " + member, RpcError.of(e).withDoubt(false));
    }
  }

  private static Optional<SnapshotResponse> nextPart(BlockingStream<SnapshotResponse> download) {
    var stalled = new RpcError(Code.UNAVAILABLE, "nothing came for " + STALL_SECONDS + " seconds");
    return download
        .next()
        .thenApply(Result::ok)
        .completeOnTimeout(Result.failed(stalled), STALL_SECONDS, TimeUnit.SECONDS)
        .thenApply(Result::orThrow)
        .join();
  }
}
