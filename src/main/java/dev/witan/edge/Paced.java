package dev.witan.edge;

import com.google.protobuf.Message;
import dev.witan.wire.AnswerSize;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToLongFunction;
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

/**
 * Encodes a stream's answers, and holds the next one back while {@link Answers} has no room. With
 * any stage between the two, thousands of streams could each find the same room.
 */
final class Paced<T> extends GraphStage<FlowShape<Result<Message>, T>> {
  /** Behind each encoded answer, the stages of a stream hold the next ones as objects. */
  private static final int WEIGHT = 4;

  /** The way from one call's answers to its client. */
  record Exit(Answers answers, HttpCall call) {
    <T> Paced<T> encoding(Function<Result<Message>, T> encode, ToLongFunction<T> length) {
      return new Paced<>(this, encode, length);
    }
  }

  private final Inlet<Result<Message>> in = Inlet.create("paced.in");
  private final Outlet<T> out = Outlet.create("paced.out");
  private final Answers answers;
  private final HttpCall call;
  private final Function<Result<Message>, T> encode;
  private final ToLongFunction<T> length;

  private Paced(Exit exit, Function<Result<Message>, T> encode, ToLongFunction<T> length) {
    answers = exit.answers();
    call = exit.call();
    this.encode = encode;
    this.length = length;
  }

  @Override
  public FlowShape<Result<Message>, T> shape() {
    return FlowShape.of(in, out);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends GraphStageLogic implements InHandler, OutHandler {
    private final AsyncCallback<Boolean> callback = createAsyncCallback(unused -> proceed());

    private @Nullable Result<Message> held;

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
      Result<Message> answer = held;
      if (answer == null) return;
      long footprint = answer.fold(message -> call.footprint(AnswerSize.of(message)), error -> 0L);
      Optional<RpcError> tooLarge = answers.checkSize(footprint);
      if (tooLarge.isEmpty()
          && footprint > 0
          && !answers.hasRoom(call.connection(), footprint, () -> callback.invoke(true))) return;
      T encoded = encode.apply(tooLarge.isEmpty() ? answer : Result.failed(tooLarge.get()));
      call.owe(length.applyAsLong(encoded), WEIGHT);
      held = null;
      push(out, encoded);
      if (isClosed(in) || tooLarge.isPresent()) completeStage();
    }
  }
}
