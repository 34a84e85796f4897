package dev.witan.support;

import com.google.common.collect.BiMap;
import com.google.common.collect.HashBiMap;
import com.google.common.collect.Maps;
import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;

/**
 * An entity type whose commands are a test's own lambdas. A command is the number under which its
 * lambda is kept, so it reaches every member in this JVM. One that a handler makes has another
 * number on each.
 */
public record Script(
    String name,
    int version,
    long quotaBytes,
    List<Topic<?>> topics,
    ObjIntConsumer<EntityContext<Step>> migration)
    implements EntityType<Script.Step, String> {
  public static final Topic<String> NEWS = Topic.of("news", Codec.STRING);
  public static final Value<String> NOTES = Value.of("notes", Codec.STRING, "");
  public static final Table<Long, String> ROWS = Table.of("rows", KeyCodec.LONG, Codec.STRING);
  public static final Script A = named("a");
  public static final Script B = named("b");

  /** Replies with what {@link #note} has written. */
  public static final Step READ = entity -> entity.get(NOTES);

  private static final BiMap<Step, Long> STEPS = Maps.synchronizedBiMap(HashBiMap.create());

  public interface Step {
    Object run(EntityContext<Step> entity);
  }

  public static Script named(String name) {
    return new Script(name, 1, DEFAULT_QUOTA_BYTES, List.of(NEWS), (entity, from) -> {});
  }

  public static Step doing(Consumer<EntityContext<Step>> action) {
    return entity -> {
      action.accept(entity);
      return "";
    };
  }

  /** Appends to the entity's notes, and replies with them all. */
  public static Step note(Object text) {
    return entity -> {
      entity.set(NOTES, entity.get(NOTES) + text);
      return entity.get(NOTES);
    };
  }

  public static Step failing(String message) {
    return entity -> {
      entity.set(NOTES, "spoilt");
      throw new IllegalStateException(message);
    };
  }

  public static Step publishing(String event) {
    return doing(entity -> entity.publish(NEWS, event));
  }

  public Script withQuota(long bytes) {
    return new Script(name, version, bytes, topics, migration);
  }

  public Script withTopic(Topic<?> topic) {
    return new Script(name, version, quotaBytes, List.of(topic), migration);
  }

  public Script next(ObjIntConsumer<EntityContext<Step>> migrate) {
    return new Script(name, version + 1, quotaBytes, topics, migrate);
  }

  @Override
  public String handle(EntityContext<Step> entity, Step command) {
    return String.valueOf(command.run(entity));
  }

  @Override
  public void migrate(EntityContext<Step> entity, int fromVersion) {
    migration.accept(entity, fromVersion);
  }

  @Override
  public Set<String> recipients() {
    return Set.of("a", "b");
  }

  @Override
  public Codec<Step> commandCodec() {
    return KeyCodec.LONG.map(
        STEPS.inverse()::get, step -> STEPS.computeIfAbsent(step, unused -> (long) STEPS.size()));
  }

  @Override
  public Codec<String> replyCodec() {
    return Codec.STRING;
  }
}
