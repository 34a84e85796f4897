package dev.witan.edge;

import dev.witan.wire.RpcException;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.SourceShape;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.OutHandler;
import org.apache.pekko.util.ByteString;
import org.apache.pekko.util.ByteStringBuilder;
import org.jspecify.annotations.Nullable;

/** Bytes on their way from a connection into a stream. Whoever adds them bounds them. */
final class Inflow extends GraphStage<SourceShape<ByteString>> {
  private final Outlet<ByteString> out = Outlet.create("inflow");
  private final IntConsumer taken;

  /** One array, since many tiny pieces would take far more than their bytes. */
  private ByteStringBuilder waiting = new ByteStringBuilder();

  private @Nullable AsyncCallback<Boolean> sleeper;
  private boolean ended;
  private boolean broken;

  /** {@code taken} hears, on the stream's thread, how many bytes the stream has read. */
  Inflow(IntConsumer taken) {
    this.taken = taken;
  }

  static void append(ByteStringBuilder to, ByteBuffer bytes) {
    to.putBytes(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
  }

  synchronized void add(ByteBuffer bytes) {
    append(waiting, bytes);
    wake();
  }

  synchronized void end() {
    ended = true;
    wake();
  }

  /** The client has gone, or has been answered. A request that arrived whole can still be read. */
  synchronized void breakOff() {
    if (ended) return;
    broken = true;
    waiting = new ByteStringBuilder();
    wake();
  }

  /** To be run once. */
  Source<ByteString, NotUsed> source() {
    return Source.fromGraph(this);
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
    if (sleeper != null) sleeper.invoke(true);
    sleeper = null;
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
      synchronized (Inflow.this) {
        bytes = waiting.result();
        if (bytes.nonEmpty()) waiting = new ByteStringBuilder();
        else if (broken) failStage(new RpcException(EdgeErrors.CANCELLED));
        else if (ended) completeStage();
        else sleeper = callback;
      }
      if (bytes.isEmpty()) return;
      taken.accept(bytes.length());
      push(out, bytes);
    }
  }
}
