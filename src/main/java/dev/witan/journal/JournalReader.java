package dev.witan.journal;

import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Predicate;

/** Reads a running member's journal from one event on, on any thread. */
public record JournalReader(DataDirectory directory, long first, long last) {

  /**
   * Passes on verified writes, for as long as they are wanted. It blocks.
   *
   * @throws IOException also if a snapshot has released them meanwhile
   */
  public void read(Predicate<LogWrite> writes) throws IOException {
    var chain = new EventChain(directory.incarnation(), first);
    SegmentLog.Events each =
        (number, event) ->
            number < first || (writes.test(chain.replay(number, event)) && number < last);
    for (Path segment : Segments.from(directory.journal(), first)) {
      if (!Segment.read(segment, each)) return;
    }
  }
}
