package dev.witan.interop;

import static dev.witan.support.Waits.eventually;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.sun.security.auth.module.UnixSystem;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/** Headless Chromium, driven through chromedriver. It can reach nothing but loopback. */
final class Browser implements AutoCloseable {
  /** Leads to loopback, and yet is a stranger's name to the browser and to a member. */
  static final String HOST = "witan.test";

  static final String TAB = "\uE004";
  static final String ENTER = "\uE007";

  /** A quote is escaped by default, so {@link Json} leaves it alone. */
  private static final Gson GSON = new Gson();

  private final Program driver;
  private final Json http;
  private final String session;

  Browser(Path directory) {
    int port = Ports.free();
    driver =
        Program.start(Program.isolated(directory, List.of(find("chromedriver"), "--port=" + port)));
    driver.awaitThat("chromedriver listens", () -> driver.out().contains("started successfully"));
    http = new Json("http://127.0.0.1:" + port);
    var capabilities =
        Map.of(
            "goog:chromeOptions", Map.of("binary", find("chromium"), "args", flags(directory)),
            "goog:loggingPrefs", Map.of("browser", "WARNING"));
    JsonElement created =
        post("/session", Map.of("capabilities", Map.of("alwaysMatch", capabilities)));
    session = "/session/" + created.getAsJsonObject().get("sessionId").getAsString();
  }

  private static String find(String program) {
    return Program.onPath(program)
        .orElseThrow(() -> new AssertionError("Put " + program + " on the PATH."))
        .toString();
  }

  private static List<String> flags(Path directory) {
    var flags =
        new ArrayList<>(
            List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP %s 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
                    .formatted(HOST),
                "--hide-scrollbars",
                // It then ends with its driver, however that ends.
                "--remote-debugging-pipe",
                "--user-data-dir=" + directory.resolve("profile")));
    // As root it does not start otherwise.
    if (new UnixSystem().getUid() == 0) flags.add("--no-sandbox");
    return flags;
  }

  void open(String url) {
    post(session + "/url", Map.of("url", url));
  }

  void screen(int width, String colourScheme) {
    devTools(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 600, "deviceScaleFactor", 1, "mobile", false));
    devTools(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colourScheme))));
  }

  JsonElement evaluate(String expression) {
    return post(
        session + "/execute/sync", Map.of("script", "return " + expression, "args", List.of()));
  }

  /** What a reader sees in the elements that match, each on one line. */
  List<String> texts(String selector) {
    String script =
        "[...document.querySelectorAll(%s)].filter(e => e.checkVisibility())"
            + ".map(e => (e.innerText ?? e.textContent).replace(/\\s+/g, ' ').trim())";
    return strings(evaluate(script.formatted(GSON.toJson(selector))));
  }

  /** Waits until an element that matches shows all the words. */
  void awaitText(String selector, String... words) {
    eventually(selector + " shows " + List.of(words))
        .pollInterval(Duration.ofMillis(100))
        .until(
            () -> texts(selector),
            texts ->
                texts.stream().anyMatch(text -> List.of(words).stream().allMatch(text::contains)));
  }

  /** Presses keys, wherever the focus is. */
  void type(String keys) {
    var strokes = new ArrayList<Map<String, String>>();
    for (String key : keys.codePoints().mapToObj(Character::toString).toList()) {
      strokes.add(Map.of("type", "keyDown", "value", key));
      strokes.add(Map.of("type", "keyUp", "value", key));
    }
    post(
        session + "/actions",
        Map.of("actions", List.of(Map.of("type", "key", "id", "keys", "actions", strokes))));
  }

  /** The console's warnings and errors since the last call, but for those of failed requests. */
  List<String> complaints() {
    return post(session + "/se/log", Map.of("type", "browser")).getAsJsonArray().asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(entry -> !entry.get("source").getAsString().equals("network"))
        .map(entry -> entry.get("message").getAsString())
        .toList();
  }

  /** The URLs that the page has loaded or called. */
  List<String> requests() {
    return strings(evaluate("performance.getEntriesByType('resource').map(entry => entry.name)"));
  }

  /** Saves the whole page under target/screenshots. */
  void screenshot(String name) throws IOException {
    JsonElement shot = devTools("Page.captureScreenshot", Map.of("captureBeyondViewport", true));
    Files.write(
        Files.createDirectories(Path.of("target", "screenshots")).resolve(name + ".png"),
        Base64.getDecoder().decode(shot.getAsJsonObject().get("data").getAsString()));
  }

  @Override
  public void close() {
    try (driver) {
      http.get("/shutdown");
      driver.awaitExit();
    }
  }

  private JsonElement devTools(String command, Map<String, ?> parameters) {
    return post(session + "/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
  }

  private JsonElement post(String path, Map<String, ?> body) {
    Json.Reply reply = http.post(path, GSON.toJson(body));
    if (reply.status() != 200) throw new AssertionError(path + " failed: " + reply.text());
    return reply.json().get("value");
  }

  private static List<String> strings(JsonElement array) {
    return array.getAsJsonArray().asList().stream().map(JsonElement::getAsString).toList();
  }
}
