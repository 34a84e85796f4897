package dev.witan.persistence;

import com.typesafe.config.Config;
import org.apache.pekko.Done;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.persistence.state.DurableStateStoreProvider;
import org.apache.pekko.persistence.state.javadsl.DurableStateStore;
import org.apache.pekko.persistence.state.scaladsl.DurableStateUpdateStore;
import org.apache.pekko.persistence.state.scaladsl.GetObjectResult;
import scala.concurrent.Future;

/** Gives Pekko the durable state store of {@code witan-persistence.state}, for Java and Scala. */
final class StateStoreProvider implements DurableStateStoreProvider {
  private record ForScala(WitanStateStore store) implements DurableStateUpdateStore<Object> {
    @Override
    public Future<GetObjectResult<Object>> getObject(String id) {
      return Steps.toScala(store.getObject(id).thenApply(state -> state.toScala()));
    }

    @Override
    public Future<Done> upsertObject(String id, long revision, Object value, String tag) {
      return Steps.toScala(store.upsertObject(id, revision, value, tag));
    }

    @Override
    @SuppressWarnings("deprecation")
    public Future<Done> deleteObject(String id) {
      return Steps.toScala(store.deleteObject(id));
    }

    @Override
    public Future<Done> deleteObject(String id, long revision) {
      return Steps.toScala(store.deleteObject(id, revision));
    }
  }

  private final WitanStateStore store;

  @SuppressWarnings("UnusedVariable") // Pekko gives the path only with the section.
  StateStoreProvider(ExtendedActorSystem classic, Config own, String path) {
    ActorSystem<?> system = Adapter.toTyped(classic);
    store = new WitanStateStore(system, PersistenceSection.linkOf(system, path));
  }

  @Override
  public DurableStateUpdateStore<Object> scaladslDurableStateStore() {
    return new ForScala(store);
  }

  @Override
  public DurableStateStore<Object> javadslDurableStateStore() {
    return store;
  }
}
