package dev.witan.plain;

import com.google.common.collect.AbstractIterator;
import dev.witan.api.KeyValue;
import dev.witan.api.Read;
import dev.witan.recipes.PagedRange;
import java.util.Collections;
import java.util.Iterator;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the next page of a range when the last is used up. */
final class RangeIterator extends AbstractIterator<KeyValue> {
  private final PlainCalls calls;
  private Iterator<KeyValue> page = Collections.emptyIterator();
  private Optional<PagedRange> rest;

  RangeIterator(PlainCalls calls, Read read) {
    this.calls = calls;
    rest = Optional.of(new PagedRange(calls.client().retries(), read));
    // The revision is fixed by the call, and not by the first use of its stream.
    readPage();
  }

  @Override
  protected @Nullable KeyValue computeNext() {
    while (!page.hasNext() && rest.isPresent()) readPage();
    return page.hasNext() ? page.next() : endOfData();
  }

  private void readPage() {
    PagedRange.Step step = calls.start(false, rest.orElseThrow()::next).await();
    page = step.page().entries().iterator();
    rest = step.rest();
  }
}
