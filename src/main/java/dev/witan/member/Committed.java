package dev.witan.member;

import com.google.protobuf.Message;
import dev.witan.wire.log.Entry;
import org.jspecify.annotations.Nullable;

/** An entry to apply, and the caller in this process who waits for it, if any. */
record Committed(Entry entry, @Nullable Call<Message> caller) {}
