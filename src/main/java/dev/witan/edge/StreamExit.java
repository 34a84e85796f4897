package dev.witan.edge;

import dev.witan.store.Answer;
import dev.witan.store.OpenAnswers;
import dev.witan.wire.Result;
import java.util.function.LongConsumer;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The way from a stream's answers to its client, and the answers that are on it.
 *
 * @param sent is told each answer's size
 */
record StreamExit(AnswerExit exit, OpenAnswers open, LongConsumer sent) {
  HttpCall call() {
    return exit.call();
  }

  Content content(Source<Result<Answer>, ?> answers, AnswerFormat format, ActorSystem<?> system) {
    return Content.streamed(answers.via(new Paced(this, format)), format::trailers, system);
  }
}
