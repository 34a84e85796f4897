package dev.witan.edge;

import com.google.protobuf.Message;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.InHandler;
import org.apache.pekko.stream.stage.OutHandler;
import org.jspecify.annotations.Nullable;

/** Holds a stream's next answer back, not yet encoded, while {@link Answers} has no room. */
final class Paced extends GraphStage<FlowShape<Message, Message>> {
  private final Inlet<Message> in = Inlet.create("paced.in");
  private final Outlet<Message> out = Outlet.create("paced.out");
  private final Answers answers;

  Paced(Answers answers) {
    this.answers = answers;
  }

  @Override
  public FlowShape<Message, Message> shape() {
    return FlowShape.of(in, out);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends GraphStageLogic implements InHandler, OutHandler {
    private final AsyncCallback<Boolean> callback = createAsyncCallback(unused -> proceed());

    private @Nullable Message held;

    Logic() {
      super(shape());
      setHandlers(in, out, this);
    }

    @Override
    public void onPull() {
      pull(in);
    }

    @Override
    public void onPush() {
      held = grab(in);
      proceed();
    }

    @Override
    public void onUpstreamFinish() {
      if (held == null) completeStage();
    }

    private void proceed() {
      // A lease's renewal must not wait behind other clients' answers.
      if (held == null
          || (held.getSerializedSize() > Answers.FREE_BYTES
              && !answers.hasRoom(() -> callback.invoke(true)))) return;
      push(out, held);
      held = null;
      if (isClosed(in)) completeStage();
    }
  }
}
