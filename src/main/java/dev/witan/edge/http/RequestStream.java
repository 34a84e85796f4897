package dev.witan.edge.http;

import dev.witan.edge.limits.EdgeErrors;
import dev.witan.wire.RpcException;
import java.util.function.IntConsumer;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.SourceShape;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.OutHandler;
import org.apache.pekko.util.ByteString;
import org.apache.pekko.util.ByteStringBuilder;
import org.jspecify.annotations.Nullable;

/** Bytes on their way from a connection into a stream. Whoever adds them bounds them. */
final class RequestStream extends GraphStage<SourceShape<ByteString>>
    implements RequestBody.Reader {
  private final Outlet<ByteString> out = Outlet.create("inflow");
  private final IntConsumer arrived;
  private final IntConsumer taken;

  /** One array, since many tiny pieces would take far more than their bytes. */
  private ByteStringBuilder waiting = new ByteStringBuilder();

  private @Nullable AsyncCallback<Boolean> onInput;
  private boolean ended;
  private boolean broken;
  private boolean stopped;

  /** {@code taken} hears, on any thread, how many bytes the stream has read or will never read. */
  RequestStream(IntConsumer arrived, IntConsumer taken) {
    this.arrived = arrived;
    this.taken = taken;
  }

  @Override
  public synchronized void add(ByteString bytes) {
    arrived.accept(bytes.length());
    if (stopped) taken.accept(bytes.length());
    else waiting.putBytes(bytes.toArrayUnsafe());
    wake();
  }

  @Override
  public synchronized void end() {
    ended = true;
    wake();
  }

  @Override
  public synchronized void breakOff() {
    broken = true;
    waiting = new ByteStringBuilder();
    wake();
  }

  @Override
  public SourceShape<ByteString> shape() {
    return SourceShape.of(out);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private void wake() {
    if (onInput != null) onInput.invoke(true);
    onInput = null;
  }

  private final class Logic extends GraphStageLogic implements OutHandler {
    private final AsyncCallback<Boolean> callback = createAsyncCallback(unused -> onPull());

    Logic() {
      super(shape());
      setHandler(out, this);
    }

    @Override
    public void onPull() {
      if (!isAvailable(out)) return;
      ByteString bytes;
      synchronized (RequestStream.this) {
        bytes = waiting.result();
        if (bytes.nonEmpty()) waiting = new ByteStringBuilder();
        else if (broken) failStage(new RpcException(EdgeErrors.CANCELLED));
        else if (ended) completeStage();
        else onInput = callback;
      }
      if (bytes.isEmpty()) return;
      taken.accept(bytes.length());
      push(out, bytes);
    }

    @Override
    public void postStop() {
      synchronized (RequestStream.this) {
        stopped = true;
        onInput = null;
        if (waiting.length() > 0) taken.accept(waiting.length());
        waiting = new ByteStringBuilder();
      }
    }
  }
}
