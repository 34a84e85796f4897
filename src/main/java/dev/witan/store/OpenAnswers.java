package dev.witan.store;

import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import java.util.ArrayList;
import java.util.List;

/** The answers on their way through one stream, which drops those in its buffers when it ends. */
public final class OpenAnswers implements AutoCloseable {
  private final List<StoredAnswer> open = new ArrayList<>();
  private boolean closed;

  /** Returns the answer. */
  public Answer add(Answer answer) {
    if (answer instanceof StoredAnswer stored) keep(stored);
    return answer;
  }

  @Override
  public synchronized void close() {
    closed = true;
    open.forEach(StoredAnswer::close);
    open.clear();
  }

  private synchronized void keep(StoredAnswer answer) {
    open.removeIf(StoredAnswer::isClosed);
    if (closed) answer.close();
    else open.add(answer);
  }
}
