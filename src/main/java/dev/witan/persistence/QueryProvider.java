package dev.witan.persistence;

import com.typesafe.config.Config;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.persistence.Persistence;
import org.apache.pekko.persistence.query.ReadJournalProvider;

/** Gives Pekko the read journal of {@code witan-persistence.query}, for Java and Scala. */
final class QueryProvider implements ReadJournalProvider {
  private final Persistence persistence;
  private final WitanReadJournal journal;

  @SuppressWarnings("UnusedVariable") // Pekko gives the path only with the section.
  QueryProvider(ExtendedActorSystem classic, Config own, String path) {
    ActorSystem<?> system = Adapter.toTyped(classic);
    StoreLink store = PersistenceSection.linkOf(system, path);
    String beside = PersistenceSection.around(path) + ".journal";
    String writer =
        system.settings().config().hasPath(beside)
            ? beside
            : PersistenceSection.DEFAULT_PATH + ".journal";
    persistence = Persistence.get(system);
    journal =
        new WitanReadJournal(
            store,
            persistence,
            new Envelopes(new Payloads(system), persistence.adaptersFor(writer)));
  }

  @Override
  public WitanScalaReadJournal scaladslReadJournal() {
    return new WitanScalaReadJournal(journal, persistence);
  }

  @Override
  public WitanReadJournal javadslReadJournal() {
    return journal;
  }
}
