package dev.witan.edge.rpc;

import dev.witan.edge.http.Content;
import dev.witan.store.OpenAnswers;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import java.util.function.LongConsumer;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The way from a stream's answers to its client, and the answers that are on it.
 *
 * @param sent is told each answer's size
 */
record StreamOutput(
    AnswerOutput output, OpenAnswers open, LongConsumer sent, ActorSystem<?> system) {
  HttpCall call() {
    return output.call();
  }

  Content content(Source<Result<Answer>, ?> answers, AnswerFormat format) {
    return Content.streamed(answers.via(new EncodingStage(this, format)), format::trailers, system);
  }
}
