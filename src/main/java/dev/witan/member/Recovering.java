package dev.witan.member;

import dev.witan.journal.LogWriter;
import dev.witan.member.MemberProtocol.Command;
import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.start.Resources;
import dev.witan.wire.log.LogWrite;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/** The member actor until its journal is replayed and it knows who it is. */
final class Recovering {
  private Recovering() {}

  static Behavior<Command> create(Resources resources, MemberState shared) {
    return Behaviors.setup(
        context -> {
          var reports = context.messageAdapter(LogWriter.Report.class, Internal.FromJournal::new);
          var writer =
              context.spawn(
                  LogWriter.create(resources.directory(), shared.replayed::add, reports),
                  "log",
                  LogWriter.props());
          context.watchWith(writer, new Internal.Fail(MemberActor.FAULT));
          return Behaviors.receive(Command.class)
              .onMessage(Internal.FromJournal.class, message -> onReport(message.report(), shared))
              .onMessage(Internal.Prepend.class, prepend -> write(writer, prepend.write()))
              .onMessage(
                  Internal.Begin.class,
                  begin -> MemberActor.create(resources, shared, writer, begin))
              .onMessage(
                  Internal.Fail.class, fail -> stop(shared, new Ending(true, fail.message())))
              .onMessage(
                  Internal.Stop.class, stop -> stop(shared, new Ending(false, stop.message())))
              .onSignal(PostStop.class, signal -> stop(shared, new Ending(true, MemberActor.FAULT)))
              .build();
        });
  }

  private static Behavior<Command> onReport(LogWriter.Report report, MemberState shared) {
    if (report instanceof LogWriter.Failed failed)
      return stop(shared, new Ending(true, failed.message()));
    if (report instanceof LogWriter.Recovered) {
      shared.recovered.complete(null);
      shared.replayed.end();
    } else {
      shared.prepended.complete(null);
    }
    return Behaviors.same();
  }

  private static Behavior<Command> write(ActorRef<LogWriter.Command> writer, LogWrite write) {
    writer.tell(new LogWriter.Write(0, write));
    return Behaviors.same();
  }

  private static Behavior<Command> stop(MemberState shared, Ending ending) {
    shared.end(ending);
    return Behaviors.stopped();
  }
}
