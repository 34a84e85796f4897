package dev.witan.edge.http;

import java.util.Map;
import java.util.function.Supplier;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.SinkShape;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.InHandler;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/** Bytes on their way from a stream to a connection. The stream runs a little way ahead. */
final class ResponseStream extends GraphStage<SinkShape<ByteString>> implements Content.Cursor {
  private enum State {
    OPEN,
    COMPLETE,
    FAILED
  }

  private final Inlet<ByteString> in = Inlet.create("outflow");
  private final Runnable onReady;
  private final Supplier<Map<String, String>> trailers;
  private ByteString waiting = ByteString.emptyByteString();
  private State state = State.OPEN;
  private @Nullable AsyncCallback<Boolean> stage;
  private boolean paused;
  private boolean notified;
  private boolean cancelled;

  /** {@code onReady} is called on the stream's thread, once between two takings. */
  ResponseStream(Runnable onReady, Supplier<Map<String, String>> trailers) {
    this.onReady = onReady;
    this.trailers = trailers;
  }

  @Override
  public synchronized ByteString take(int most) {
    ByteString taken = waiting.take(most);
    waiting = waiting.drop(most);
    if (waiting.nonEmpty()) return taken;
    notified = false;
    if (paused && stage != null) stage.invoke(true);
    paused = false;
    return taken;
  }

  @Override
  public synchronized Content.Next next() {
    if (waiting.nonEmpty()) return Content.Next.MORE;
    return switch (state) {
      case OPEN -> Content.Next.LATER;
      case COMPLETE -> Content.Next.END;
      case FAILED -> Content.Next.FAILURE;
    };
  }

  @Override
  public Map<String, String> trailers() {
    return trailers.get();
  }

  @Override
  public synchronized void close() {
    cancelled = true;
    waiting = ByteString.emptyByteString();
    if (stage != null) stage.invoke(true);
  }

  @Override
  public SinkShape<ByteString> shape() {
    return SinkShape.of(in);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends GraphStageLogic implements InHandler {
    Logic() {
      super(shape());
      setHandler(in, this);
    }

    @Override
    public void preStart() {
      synchronized (ResponseStream.this) {
        stage = createAsyncCallback(unused -> proceed());
      }
      proceed();
    }

    @Override
    public void onPush() {
      if (!offer(grab(in), State.OPEN)) proceed();
    }

    @Override
    public void onUpstreamFinish() {
      offer(ByteString.emptyByteString(), State.COMPLETE);
      completeStage();
    }

    @Override
    public void onUpstreamFailure(Throwable cause) {
      completeStage();
    }

    @Override
    public void postStop() {
      offer(ByteString.emptyByteString(), State.FAILED);
    }

    private void proceed() {
      boolean unwanted;
      synchronized (ResponseStream.this) {
        unwanted = cancelled;
      }
      if (unwanted) completeStage();
      else if (!hasBeenPulled(in)) tryPull(in);
    }

    /** Returns whether the stream must wait for the next taking. */
    private boolean offer(ByteString bytes, State next) {
      boolean mustNotify;
      boolean full;
      synchronized (ResponseStream.this) {
        if (cancelled || state != State.OPEN) return false;
        state = next;
        if (next != State.OPEN) stage = null;
        waiting = waiting.concat(bytes);
        full = waiting.length() >= ChunkedOutput.BYTES;
        paused = full;
        mustNotify = !notified;
        notified = true;
      }
      if (mustNotify) onReady.run();
      return full;
    }
  }
}
