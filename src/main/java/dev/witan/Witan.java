package dev.witan;

import dev.witan.api.ClientSettings;
import dev.witan.api.Command;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Machine;
import dev.witan.api.MachineRef;
import dev.witan.api.Settings;
import dev.witan.api.StateMachine;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.TopicRef;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.Done;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Witan in a Pekko service: a member in this JVM, or a connection to members elsewhere. Both speak
 * the same {@link Command}s, and stop with the host, after its singletons and shards.
 */
public final class Witan {
  final HostAttachment attachment;

  Witan(HostAttachment attachment) {
    this.attachment = attachment;
  }

  /**
   * Runs a member, in an actor system of its own. It opens only the ports that the settings name.
   * This blocks until the member has read its data, and does not wait for the other members.
   *
   * @param machines the state machines and entity types that the cluster is to run
   * @throws WitanException if the member cannot start, naming cause and remedy
   */
  public static Witan start(ActorSystem<?> host, Settings settings, Machine... machines) {
    return HostAttachment.start(host, settings, List.of(machines)).witan();
  }

  /**
   * Connects to any of these client URLs, and fails over among them.
   *
   * @throws dev.witan.api.InvalidSettingException if there is none, or one is not a URL
   */
  public static Witan connect(ActorSystem<?> host, String... endpoints) {
    return connect(host, ClientSettings.of(endpoints));
  }

  /**
   * Connects with TLS, credentials or limits. This does not wait for a member to answer.
   *
   * @throws WitanException if a certificate or key cannot be used
   */
  public static Witan connect(ActorSystem<?> host, ClientSettings settings) {
    return HostAttachment.connect(host, settings).witan();
  }

  /** An actor of the host's own system. It goes on answering, with {@link Failed}, after a stop. */
  public ActorRef<Command> ref() {
    return attachment.client().ref();
  }

  /**
   * Sends a command from outside an actor, as in {@code ask(replyTo -> new Kv.Get("k", replyTo))}.
   * It sets no timeout of its own, since every command ends in a reply. Cancelling this stage, and
   * not one that is derived from it, withdraws from a lock or an election.
   */
  public <R> CompletionStage<R> ask(Function<ActorRef<R>, Command> command) {
    return attachment.client().ask(command);
  }

  /** Like {@link #watch(Keys, long)}, for what happens once the stream has started. */
  public Source<Watches.Change, CompletionStage<Long>> watch(Keys keys) {
    return watch(keys, 0);
  }

  /**
   * Every change from a revision on, in order and at the reader's pace. The stream fails with a
   * {@link WitanException} if compaction overtakes it, its permission goes, or Witan stops. Its
   * value completes, with the first revision that it covers, once it has started.
   */
  public Source<Watches.Change, CompletionStage<Long>> watch(Keys keys, long fromRevision) {
    return attachment.client().watch(keys, fromRevision);
  }

  /**
   * Like {@link #watch(Keys, long)}, in whole revisions, and with notice when it may be behind. It
   * begins with {@link Watches.Started}, unless it is {@link Watches.Stale} before that.
   */
  public Source<Watches.Update, NotUsed> follow(Keys keys, long fromRevision) {
    return attachment.client().follow(keys, fromRevision);
  }

  /** The way to a state machine. The one given lends its name and codecs. */
  public <C, R> MachineRef<C, R> machine(StateMachine<?, C, R> machine) {
    return attachment.client().machine(machine);
  }

  /** The way to one entity. The type lends its name and codecs, and may be of any version. */
  public <C, R> EntityRef<C, R> entity(EntityType<C, R> type, String id) {
    return attachment.client().entity(type, id);
  }

  /** The way to a topic that some entity type declares. */
  public <E> TopicRef<E> topic(Topic<E> topic) {
    return attachment.client().topic(topic);
  }

  /**
   * Completes once a quorum has answered and this member, if it is one, has caught up. It fails
   * with a {@link WitanException} if waiting cannot help. Commands may be sent before.
   */
  public CompletionStage<Done> ready() {
    return attachment.ready();
  }

  /** Stops before the host does. A leader hands over first. */
  public CompletionStage<Done> stop() {
    return attachment.stop();
  }

  /**
   * Completes once everything is closed. It fails with a {@link WitanException} if the member
   * stopped on a fault.
   */
  public CompletionStage<Done> stopped() {
    return attachment.stopped();
  }
}
