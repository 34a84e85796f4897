package dev.witan.member;

import dev.witan.wire.log.Entry;
import org.jspecify.annotations.Nullable;

/** An entry to apply, and the caller in this process who waits for it, if any. */
record Committed<A>(Entry entry, @Nullable Call<A> caller) {}
