package dev.witan.cli.cluster;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.v1.Outcome;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.ParseResult;

/** {@code witan member list}. */
public final class MemberList {
  private static final String STEP = "list the members";

  private record Listing(boolean current, List<MemberTable.Row> members) {}

  private MemberList() {}

  public static int run(ParseResult arguments, Terminal terminal) {
    boolean json = Json.isWanted(arguments, terminal);
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
      var cluster = new BlockingCluster(connections);
      cluster.reach(STEP);
      Outcome listed =
          cluster.changeMembership(
              MembershipRequest.of(new MembershipChange.ListMembers())
                  .withTimeout(connections.settings().timeout()),
              waiting -> true);
      boolean current = listed.getOutcome() == Outcome.Kind.ok;
      MemberTable table =
          current
              ? new MemberTable(listed.getMembersList())
              : lastKnown(cluster.reach(STEP), terminal);
      terminal.result(json ? Json.of(new Listing(current, table.rows())) : table(table));
      return current ? Exit.OK : Exit.NO_LEADER;
    }
  }

  private static MemberTable lastKnown(Connection member, Terminal terminal) {
    var list =
        member.require(STEP, member.call(Rpc.MEMBERS, MemberListRequest.getDefaultInstance()));
    terminal.note(
        "No leader answers, so these are the members that %s last knew of. See witan status."
            .formatted(member));
    return MemberTable.of(list);
  }

  private static String table(MemberTable table) {
    var rows = new ArrayList<List<String>>();
    rows.add(List.of("NAME", "ID", "ROLE", "PEER URLS", "CLIENT URLS"));
    for (MemberTable.Row member : table.rows()) {
      rows.add(
          List.of(
              member.name().isEmpty() ? "-" : member.name(),
              member.id(),
              member.role(),
              String.join(",", member.peerUrls()),
              member.name().isEmpty() ? "(not started)" : String.join(",", member.clientUrls())));
    }
    return Words.table(rows);
  }
}
