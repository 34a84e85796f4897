package dev.witan.member.replica;

import dev.witan.wire.log.Entry;
import org.jspecify.annotations.Nullable;

/** An entry to apply, and the caller in this process who waits for it, if any. */
public record Committed<A>(Entry entry, @Nullable Call<A> caller) {}
