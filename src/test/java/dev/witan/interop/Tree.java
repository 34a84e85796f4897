package dev.witan.interop;

import com.google.common.base.Splitter;
import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonParser;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** JSON that is read by paths such as {@code spec.replicas}. What is absent reads as empty. */
record Tree(JsonElement json) {
  private static final Gson GSON = new Gson();

  static Tree parse(String text) {
    return new Tree(JsonParser.parseString(text));
  }

  /** From maps, lists, strings, numbers and Gson's elements. */
  static Tree of(Object value) {
    return new Tree(GSON.toJsonTree(value));
  }

  Tree at(String path) {
    JsonElement at = json;
    for (String name : Splitter.on('.').split(path)) {
      boolean present = at.isJsonObject() && at.getAsJsonObject().has(name);
      at = present ? at.getAsJsonObject().get(name) : JsonNull.INSTANCE;
    }
    return new Tree(at);
  }

  boolean has(String path) {
    return !at(path).json.isJsonNull();
  }

  String text() {
    return json.isJsonNull() ? "" : json.getAsString();
  }

  String text(String path) {
    return at(path).text();
  }

  boolean is(String path) {
    return text(path).equals("true");
  }

  int number(String path) {
    return has(path) ? at(path).json.getAsInt() : 0;
  }

  List<Tree> list(String path) {
    if (!has(path)) return List.of();
    return at(path).json.getAsJsonArray().asList().stream().map(Tree::new).toList();
  }

  Map<String, String> texts(String path) {
    var texts = new TreeMap<String, String>();
    if (has(path))
      at(path).json.getAsJsonObject().asMap().forEach((k, v) -> texts.put(k, v.getAsString()));
    return texts;
  }

  String name() {
    return text("metadata.name");
  }

  String uid() {
    return text("metadata.uid");
  }

  boolean isDeleted() {
    return has("metadata.deletionTimestamp");
  }

  @Override
  public String toString() {
    return json.toString();
  }
}
