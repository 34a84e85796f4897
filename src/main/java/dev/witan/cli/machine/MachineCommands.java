package dev.witan.cli.machine;

import static java.util.stream.Collectors.joining;

import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.store.machine.SubscriberLag;
import dev.witan.wire.v1.ListMachinesRequest;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.SetClockRequest;
import dev.witan.wire.v1.Subscriber;
import dev.witan.wire.v1.TopicSummary;
import dev.witan.wire.v1.UnsubscribeRequest;
import io.grpc.Status.Code;
import java.time.Instant;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;
import picocli.CommandLine.ParseResult;

/** The commands of {@code witan machine}. The longer ones have classes of their own. */
public record MachineCommands(
    ParseResult arguments, Terminal terminal, BlockingCluster cluster, boolean json) {
  private record Unsubscribed(String topic, String subscriber, long lag) {}

  private record ClockSet(long earlierTimeMillis, long timeMillis) {}

  public static ToIntBiFunction<ParseResult, Terminal> of(ToIntFunction<MachineCommands> command) {
    return (arguments, terminal) -> {
      boolean json = Json.isWanted(arguments, terminal);
      try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
        return command.applyAsInt(
            new MachineCommands(arguments, terminal, new BlockingCluster(connections), json));
      } catch (StepException e) {
        if (e.error().code() != Code.UNIMPLEMENTED) throw e;
        terminal.note(
            e.getMessage()
                + " That is etcd, or an earlier release of Witan. Check --endpoints, or upgrade it.");
        return Exit.FAILED;
      }
    };
  }

  public int list() {
    var report = new MachineReport(listing());
    print(report.json(), report.text(Instant.now()));
    return Exit.OK;
  }

  public int inspect() {
    return new MachineInspect(this).run();
  }

  public int retire() {
    return new MachineRetire(this).run();
  }

  public int retry() {
    return new MachineResolve(this, false).run();
  }

  public int discard() {
    return new MachineResolve(this, true).run();
  }

  public int unsubscribe() {
    // The call succeeds for any name, so a typo would pass for a topic that is freed.
    TopicSummary topic =
        named("topic", operands().get(0), listing().getTopicsList(), TopicSummary::getName);
    Subscriber subscriber =
        named("subscriber", operands().get(1), topic.getSubscribersList(), Subscriber::getName);
    cluster.write(
        "unsubscribe " + subscriber.getName(),
        Rpc.UNSUBSCRIBE,
        UnsubscribeRequest.newBuilder()
            .setTopic(topic.getName())
            .setSubscriber(subscriber.getName())
            .build());
    long lag = SubscriberLag.of(topic, subscriber);
    print(
        new Unsubscribed(topic.getName(), subscriber.getName(), lag),
        "Unsubscribed %s from %s. It had %s left to acknowledge."
            .formatted(subscriber.getName(), topic.getName(), Words.count(lag, "event")));
    return Exit.OK;
  }

  public int setClock() {
    OptionalLong before = new MachineReport(listing()).timeMillis();
    if (before.isEmpty()) {
      terminal.note(
          "Nothing changed: the log keeps a time only while an entity type is in effect.");
      return Exit.FAILED;
    }
    var request = SetClockRequest.newBuilder().setTimeMillis(System.currentTimeMillis()).build();
    long after = cluster.write("set the clock", Rpc.SET_CLOCK, request).getTimeMillis();
    print(
        new ClockSet(before.getAsLong(), after),
        "The log's time was %s, and is now %s."
            .formatted(Instant.ofEpochMilli(before.getAsLong()), Instant.ofEpochMilli(after)));
    return Exit.OK;
  }

  List<String> operands() {
    return Usage.operands(arguments);
  }

  ListMachinesResponse listing() {
    return cluster.read(
        "list the machines", Rpc.MACHINES, ListMachinesRequest.getDefaultInstance());
  }

  /** The machine that the first operand names. */
  MachineSummary machineIn(ListMachinesResponse listing) {
    return named("machine", operands().get(0), listing.getMachinesList(), MachineSummary::getName);
  }

  /** The text has escaped what it quotes. */
  void print(Object forPrograms, String text) {
    terminal.result(json ? Json.of(forPrograms) : text);
  }

  private static <T> T named(String kind, String typed, List<T> all, Function<T, String> name) {
    for (T each : all) if (name.apply(each).equals(typed)) return each;
    String choices =
        all.isEmpty()
            ? "There are none."
            : "The %ss are %s.".formatted(kind, all.stream().map(name).collect(joining(", ")));
    throw new UsageException("No %s is named \"%s\". %s".formatted(kind, typed, choices));
  }
}
