package dev.witan.watch;

import dev.witan.store.kv.Answer;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.WatchRequest;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.InHandler;
import org.apache.pekko.stream.stage.OutHandler;
import org.apache.pekko.stream.stage.TimerGraphStageLogic;

/** Runs a {@link WatchStream} at the pace of its reader. The watches outlive the requests. */
public final class WatchStage extends GraphStage<FlowShape<WatchRequest, Answer>> {
  private final Inlet<WatchRequest> requests = Inlet.create("requests");
  private final Outlet<Answer> responses = Outlet.create("responses");
  private final WatchRegistry watches;
  private final WatchStream.Options options;
  private final Duration progressInterval;

  public WatchStage(WatchRegistry watches, WatchStream.Options options, Duration progressInterval) {
    this.watches = watches;
    this.options = options;
    this.progressInterval = progressInterval;
  }

  @Override
  public FlowShape<WatchRequest, Answer> shape() {
    return FlowShape.of(requests, responses);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends TimerGraphStageLogic implements InHandler, OutHandler {
    private final AtomicBoolean woken = new AtomicBoolean();
    private final AsyncCallback<Boolean> callback = createAsyncCallback(unused -> onWoken());
    private final WatchStream stream = new WatchStream(watches, options, this::wake);

    Logic() {
      super(shape());
      setHandlers(requests, responses, this);
    }

    @Override
    public void preStart() {
      // Jitter keeps the streams that reconnected together from being told together.
      // A fixed delay would add up to a tick of the scheduler to every interval.
      scheduleAtFixedRate(
          "progress",
          progressInterval.plus(
              progressInterval
                  .dividedBy(100)
                  .multipliedBy(ThreadLocalRandom.current().nextInt(10))),
          progressInterval);
      pull(requests);
    }

    @Override
    public void onPush() {
      stream.handle(grab(requests));
      proceed();
    }

    @Override
    public void onUpstreamFinish() {}

    @Override
    public void onPull() {
      proceed();
    }

    @Override
    public void onTimer(Object key) {
      stream.notifyIdle();
      proceed();
    }

    @Override
    public void postStop() {
      stream.close();
    }

    private void wake() {
      if (!woken.getAndSet(true)) callback.invoke(true);
    }

    private void onWoken() {
      woken.set(false);
      proceed();
    }

    private void proceed() {
      Answer response;
      try {
        response = isAvailable(responses) ? stream.poll() : null;
      } catch (RpcException cutShort) {
        failStage(cutShort);
        return;
      }
      if (response != null) push(responses, response);
      // Only on demand, since a failure overtakes a response that a later stage still holds.
      if (isAvailable(responses) && stream.hasEnded()) {
        failStage(new RpcException(WatchStream.PERMISSION_LOST));
        return;
      }
      if (stream.takesRequests() && !hasBeenPulled(requests)) tryPull(requests);
    }
  }
}
