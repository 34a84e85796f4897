package dev.witan.edge;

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
final class Outflow extends GraphStage<SinkShape<ByteString>> {
  enum State {
    OPEN,
    COMPLETE,
    FAILED
  }

  /** Unless the state is open, no bytes follow these. */
  record Taken(ByteString bytes, State state) {}

  private final Inlet<ByteString> in = Inlet.create("outflow");
  private final Runnable onNews;
  private ByteString waiting = ByteString.emptyByteString();
  private State state = State.OPEN;
  private @Nullable AsyncCallback<Boolean> stage;
  private boolean paused;
  private boolean told;
  private boolean cancelled;

  /** {@code onNews} is called on the stream's thread, once between two takings. */
  Outflow(Runnable onNews) {
    this.onNews = onNews;
  }

  synchronized Taken take() {
    var taken = new Taken(waiting, state);
    waiting = ByteString.emptyByteString();
    told = false;
    if (paused && stage != null) stage.invoke(true);
    paused = false;
    return taken;
  }

  synchronized void cancel() {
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
      synchronized (Outflow.this) {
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
      synchronized (Outflow.this) {
        unwanted = cancelled;
      }
      if (unwanted) completeStage();
      else if (!hasBeenPulled(in)) tryPull(in);
    }

    /** Returns whether the stream must wait for the next taking. */
    private boolean offer(ByteString bytes, State next) {
      boolean news;
      boolean full;
      synchronized (Outflow.this) {
        if (cancelled || state != State.OPEN) return false;
        state = next;
        if (next != State.OPEN) stage = null;
        waiting = waiting.concat(bytes);
        full = waiting.length() >= Pieces.BYTES;
        paused = full;
        news = !told;
        told = true;
      }
      if (news) onNews.run();
      return full;
    }
  }
}
