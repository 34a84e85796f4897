package dev.witan.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.witan.net.Backlog;
import dev.witan.net.Conduit;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A protocol for one connection, which notes what it hears and says what it is told to. */
public final class Talker implements Conduit.Handler {
  public final AtomicLong bytesTaken = new AtomicLong();
  public final CompletableFuture<Void> inputEnded = new CompletableFuture<>();
  public final CompletableFuture<Throwable> closed = new CompletableFuture<>();
  public volatile String heard = "";
  public volatile Runnable onBytes = () -> {};

  private final CompletableFuture<Conduit> conduit = new CompletableFuture<>();
  private final Backlog unsent = new Backlog();

  public Conduit.Handler on(Conduit given) {
    conduit.complete(given);
    return this;
  }

  /** Waits until the action has run on the connection's loop. */
  public void act(Consumer<Conduit> action) {
    Conduit known = Waits.get(conduit);
    Waits.get(CompletableFuture.runAsync(() -> action.accept(known), known.loop()));
  }

  public void say(byte[] bytes) {
    act(
        known -> {
          unsent.add(bytes);
          known.wantWrite();
        });
  }

  public void awaitHearing(String words) {
    Waits.eventually(words).until(() -> heard, words::equals);
  }

  @Override
  public void received(ByteBuffer bytes) {
    String before = heard;
    heard = before + ISO_8859_1.decode(bytes);
    onBytes.run();
  }

  @Override
  public boolean fill(ByteBuffer room) {
    int before = room.position();
    boolean all = unsent.drainTo(room);
    bytesTaken.addAndGet(room.position() - before);
    return !all;
  }

  @Override
  public void inputEnded() {
    inputEnded.complete(null);
  }

  @Override
  public void closed(Throwable reason) {
    closed.complete(reason);
  }
}
