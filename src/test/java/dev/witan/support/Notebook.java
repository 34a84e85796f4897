package dev.witan.support;

import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * An entity type that makes, on command, each thing that operators look at. A command is a verb and
 * its text, and the reply is the note. It is one class file, so that a test can put it in a jar.
 */
public class Notebook implements EntityType<String, String> {
  public static final Topic<String> NEWS = Topic.of("news", Codec.STRING);
  private static final Value<String> NOTE = Value.of("note", Codec.STRING, "");
  private static final Table<String, String> PAGES =
      Table.of("pages", KeyCodec.STRING, Codec.STRING);

  @Override
  public String name() {
    return "notebook";
  }

  @Override
  public String handle(EntityContext<String> entity, String command) {
    String[] words = command.split(" ", 2);
    String text = words[words.length - 1];
    switch (words[0]) {
      case "read" -> {}
      case "write" -> entity.set(NOTE, text);
      case "page" -> entity.table(PAGES).put(text, text);
      case "publish" -> entity.publish(NEWS, text);
      case "tomorrow" -> entity.setTimer("tomorrow", Duration.ofDays(1), text);
      case "soon" -> entity.setTimer("soon", Duration.ZERO, text);
      case "monitor" -> entity.monitor(Long.parseLong(text), "write ended");
      case "tell" -> entity.send(this, entity.id(), text);
      case "fail" -> {
        if (!entity.get(NOTE).equals("mended")) throw new IllegalStateException(text);
        entity.set(NOTE, "ran " + text);
      }
      default -> throw new IllegalArgumentException(command);
    }
    return entity.get(NOTE);
  }

  @Override
  public Codec<String> commandCodec() {
    return Codec.STRING;
  }

  @Override
  public Codec<String> replyCodec() {
    return Codec.STRING;
  }

  @Override
  public Set<String> recipients() {
    return Set.of(name());
  }

  @Override
  public List<Topic<?>> topics() {
    return List.of(NEWS);
  }
}
