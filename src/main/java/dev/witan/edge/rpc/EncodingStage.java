package dev.witan.edge.rpc;

import com.google.protobuf.Message;
import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.method.AnswerReader;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.InHandler;
import org.apache.pekko.stream.stage.OutHandler;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Encodes a response's answers as its client takes them, and waits while {@code ResponseBudget} has
 * no room. With any stage between the two, thousands of streams could each find the same room. An
 * answer that is still in the store is read a chunk at a time.
 */
final class EncodingStage extends GraphStage<FlowShape<Result<Answer>, ByteString>> {
  private final Inlet<Result<Answer>> in = Inlet.create("paced.in");
  private final Outlet<ByteString> out = Outlet.create("paced.out");
  private final AnswerOutput output;
  private final StreamOutput stream;
  private final HttpCall call;
  private final AnswerFormat format;

  EncodingStage(StreamOutput stream, AnswerFormat format) {
    this.stream = stream;
    output = stream.output();
    this.format = format;
    call = output.call();
  }

  @Override
  public FlowShape<Result<Answer>, ByteString> shape() {
    return FlowShape.of(in, out);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends GraphStageLogic implements InHandler, OutHandler {
    private final AsyncCallback<Runnable> callback = createAsyncCallback(Runnable::run);

    private @Nullable Result<Message> whole;
    private @Nullable AnswerChunks reading;
    private boolean begun;
    private boolean failed;

    Logic() {
      super(shape());
      setHandlers(in, out, this);
    }

    @Override
    public void onPull() {
      if (reading == null) pull(in);
      else readOn(reading);
    }

    @Override
    public void onPush() {
      Result<Answer> next = grab(in);
      if (next instanceof Result.Failed<Answer> failure) {
        whole = Result.failed(failure.error());
      } else {
        Answer answer = next.orThrow();
        Message inMemory = answer.fromMemory(AnswerReader.MAX_INLINE_BYTES);
        if (inMemory == null) {
          begin((StoredAnswer) answer);
          return;
        }
        answer.close();
        stream.sent().accept(inMemory.getSerializedSize());
        whole = Result.ok(inMemory);
      }
      sendWhole();
    }

    @Override
    public void onUpstreamFinish() {
      if (whole == null && reading == null) completeStage();
    }

    @Override
    public void postStop() {
      stream.open().close();
    }

    private void sendWhole() {
      Result<Message> answer = whole;
      if (answer == null) return;
      long footprint = answer.fold(call::footprint, error -> 0L);
      Optional<RpcError> tooLarge = output.answers().checkSize(footprint);
      if (tooLarge.isEmpty() && footprint > 0 && !hasRoomOrRetries(footprint)) return;
      ByteString encoded =
          format.whole(tooLarge.isEmpty() ? answer : Result.failed(tooLarge.get()));
      call.countUnsent(encoded.length(), output.weight());
      whole = null;
      push(out, encoded);
      if (isClosed(in) || failed || tooLarge.isPresent()) completeStage();
    }

    private boolean hasRoomOrRetries(long footprint) {
      ResponseBudget answers = output.answers();
      Runnable retry = () -> callback.invoke(this::sendWhole);
      return answers.hasRoom(call.connection(), answers.clamp(footprint), retry);
    }

    private void begin(StoredAnswer answer) {
      var chunks = new AnswerChunks(answer, format.writer(), output);
      reading = chunks;
      begun = false;
      when(
          output.reader().begin(answer, call, answer::measure),
          size -> {
            stream.sent().accept(size);
            readOn(chunks);
          });
    }

    private void readOn(AnswerChunks chunks) {
      when(chunks.next(), this::send);
    }

    private void send(AnswerChunks.Chunk chunk) {
      begun = true;
      if (chunk.last()) reading = null;
      push(out, chunk.bytes());
      if (chunk.last() && isClosed(in)) completeStage();
    }

    private void fail(RpcError reason) {
      reading = null;
      if (!begun) {
        failed = true;
        whole = Result.failed(reason);
        sendWhole();
      } else if (format.breakOff(reason)) {
        completeStage();
      } else {
        failStage(new RpcException(reason));
      }
    }

    private <T> void when(CompletionStage<Result<T>> step, Consumer<T> next) {
      var unused =
          step.whenComplete(
              (result, bug) ->
                  callback.invoke(
                      () -> {
                        if (bug != null) failOnBug(bug);
                        else if (result instanceof Result.Failed<T> failure) fail(failure.error());
                        else next.accept(result.orThrow());
                      }));
    }

    private void failOnBug(Throwable bug) {
      LoggerFactory.getLogger(EncodingStage.class).error("Reading an answer failed", bug);
      failStage(bug);
    }
  }
}
