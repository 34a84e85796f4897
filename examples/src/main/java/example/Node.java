package example;

import com.typesafe.config.Config;
import dev.witan.Witan;
import dev.witan.api.MachineRef;
import dev.witan.api.Settings;
import dev.witan.recipes.LockSpec;
import dev.witan.recipes.Recipes;
import java.security.Security;
import java.time.Duration;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.http.javadsl.Http;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One of the service's nodes: a Witan member, a candidate for the job, and an HTTP port. */
public final class Node {
  private static final Logger log = LoggerFactory.getLogger(Node.class);
  private static final Duration TTL = Duration.ofSeconds(5);

  private Node() {}

  public static void main(String[] args) {
    // A new pod keeps its name and not its address, which the JVM would remember for 30 seconds.
    Security.setProperty("networkaddress.cache.ttl", "1");
    Security.setProperty("networkaddress.cache.negative.ttl", "1");
    ActorSystem.create(behavior(), "box-office");
  }

  static Behavior<Void> behavior() {
    return Behaviors.setup(Node::start);
  }

  private static Behavior<Void> start(ActorContext<Void> context) {
    ActorSystem<Void> system = context.getSystem();
    Config config = system.settings().config();

    Settings settings = Settings.of(config);
    Witan witan = Witan.start(system, settings, new BoxOffice());
    // A member stops by itself if its disk fails, and the node is of no use without it.
    var unusedStop = witan.stopped().whenComplete((done, fault) -> system.terminate());

    MachineRef<BoxOffice.Request, BoxOffice.Answer> office = witan.machine(new BoxOffice());

    String node = settings.name();
    LockSpec election = LockSpec.election("reporter", node).withTtl(TTL);
    Behavior<Void> candidate =
        Recipes.of(witan)
            .whileElected(election, claim -> new Reporter(witan, office, node, claim).behavior());
    context.spawn(candidate, "candidate");

    String host = config.getString("http-host");
    int port = config.getInt("http-port");
    var unusedBinding =
        Http.get(system)
            .newServerAt(host, port)
            .bind(new Routes(witan, office).all())
            .whenComplete(
                (binding, fault) -> {
                  if (fault == null) log.info("Serving on http://{}:{}", host, port);
                  else system.terminate();
                });
    return Behaviors.empty();
  }
}
