package dev.witan.cli.cluster;

import static dev.witan.member.observe.MemberLog.escape;
import static dev.witan.raft.config.Configurations.hex;
import static dev.witan.raft.config.Configurations.quorumOf;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.witan.api.MembershipChange;
import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.RemoteCluster;
import dev.witan.client.grpc.Rpc;
import dev.witan.net.Address;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.Outcome;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongFunction;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import picocli.CommandLine.ParseResult;

/** The commands that change the members: what each asks for, and what it says when that is done. */
public record MemberCommands(
    ParseResult arguments, Terminal terminal, Connections connections, MemberChange change) {

  public static ToIntBiFunction<ParseResult, Terminal> of(ToIntFunction<MemberCommands> command) {
    return (arguments, terminal) -> {
      try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
        var change = new MemberChange(arguments, terminal, connections);
        return command.applyAsInt(new MemberCommands(arguments, terminal, connections, change));
      }
    };
  }

  public int add() {
    NewMember newcomer = NewMember.of(arguments, connections.settings().endpoints().get(0));
    List<String> urls = Lists.transform(newcomer.peerUrls(), URI::toString);
    boolean learner = Syntax.isOn(arguments, "--learner");
    return change.withMembers(
        table -> {
          boolean taken =
              table.members().stream().anyMatch(member -> member.getName().equals(newcomer.name()));
          if (taken && !change.isRepeated())
            throw new UsageException(
                "A member is named %s already. If an earlier run added it, nothing is left to do. If not, choose another name, or remove it if it is gone for good."
                    .formatted(newcomer.name()));
          return change.ask(
              change.cluster(),
              learner ? new MembershipChange.AddLearner(urls) : new MembershipChange.AddVoter(urls),
              ok -> added(newcomer, learner, ok));
        });
  }

  public int promote() {
    return changeNamed(MembershipChange.Promote::new, "Promoted");
  }

  public int remove() {
    return changeNamed(MembershipChange.Remove::new, "Removed");
  }

  public int leave() {
    if (operand().isEmpty()) change.requireFirstRun();
    if (operand().isEmpty() && connections.all().size() > 1)
      throw new UsageException(
          "--endpoints lists several members. Name the one that is to leave, or give only its URL.");
    // The id is fixed first, or each member that the call failed over to would leave in its turn.
    return change.withMembers(
        table ->
            leave(
                operand().map(typed -> change.target(typed, table)).orElseGet(this::ownId), table));
  }

  public int transfer() {
    if (operand().isEmpty()) change.requireFirstRun();
    return change.withMembers(
        table -> {
          long id = operand().map(typed -> change.target(typed, table)).orElse(0L);
          return change.ask(
              change.cluster(),
              new MembershipChange.TransferLeadership(
                  id == 0 ? OptionalLong.empty() : OptionalLong.of(id)),
              ok -> "The leader is now %s.".formatted(who(ok.getMemberId(), table)));
        });
  }

  /** Changes the member that the operand names. */
  private int changeNamed(LongFunction<MembershipChange> request, String done) {
    return change.withMembers(
        table -> {
          long id = change.target(operand().orElseThrow(), table);
          return change.ask(
              change.cluster(),
              request.apply(id),
              ok -> "%s %s. %s".formatted(done, who(id, table), quorumSummary(ok)));
        });
  }

  /** Only the member itself can delete its data. Any other takes the call as its removal. */
  private int leave(long id, MemberTable table) {
    boolean deleteData = Syntax.isOn(arguments, "--delete-data");
    var probe = new EndpointProbe(connections);
    probe.ask(table);
    Optional<Connection> own = probe.of(id).map(EndpointProbe.Reply::connection);
    if (deleteData && own.isEmpty() && table.find(id).isPresent()) {
      terminal.note(
          "Nothing changed: %s does not answer from here, and only it can delete its data. Add its URL to --endpoints, or leave out --delete-data."
              .formatted(table.labelOf(id)));
      return Exit.FAILED;
    }
    List<Connection> order =
        Streams.concat(
                own.stream(),
                connections.all().stream(),
                probe.open().stream().map(EndpointProbe.Reply::connection))
            .distinct()
            .toList();
    var through = new BlockingCluster(new RemoteCluster(connections, order));
    return change.ask(
        through,
        new MembershipChange.LeaveById(id, deleteData),
        ok -> {
          String data =
              own.equals(Optional.of(through.remote().latest()))
                  ? " It deletes its data as it stops."
                  : " Another member took the call, so check that its data is gone.";
          return "%s has left.%s %s"
              .formatted(who(id, table), deleteData ? data : "", quorumSummary(ok));
        });
  }

  private long ownId() {
    return change
        .cluster()
        .read("ask who serves", Rpc.STATUS, StatusRequest.getDefaultInstance())
        .getHeader()
        .getMemberId();
  }

  private Optional<String> operand() {
    return Usage.operands(arguments).stream().findFirst();
  }

  private static String added(NewMember newcomer, boolean learner, Outcome ok) {
    String name = newcomer.name();
    boolean tls =
        Stream.concat(newcomer.peerUrls().stream(), newcomer.clientUrls().stream())
            .anyMatch(Address::isTls);
    return """
        Added %s (%s). Start it on an empty --data-dir%s:

        %s
        %s"""
        .formatted(
            escape(name),
            hex(ok.getMemberId()),
            tls ? ", with flags for its certificates" : "",
            newcomer.startCommand(new MemberTable(ok.getMembersList())).indent(2),
            learner
                ? "Then give it a vote with: witan member promote " + hex(ok.getMemberId())
                : "It gets its vote once it has caught up.");
  }

  private static String who(long id, MemberTable table) {
    return table
        .find(id)
        .map(ClusterMember::getName)
        .filter(name -> !name.isEmpty())
        .map(name -> "%s (%s)".formatted(escape(name), hex(id)))
        .orElse(hex(id));
  }

  private static String quorumSummary(Outcome ok) {
    int voters = new MemberTable(ok.getMembersList()).voters().size();
    return "The cluster has %s, and needs %d for a quorum."
        .formatted(Words.count(voters, "voter"), quorumOf(voters));
  }
}
