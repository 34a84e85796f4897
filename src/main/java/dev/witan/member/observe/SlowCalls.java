package dev.witan.member.observe;

import com.google.common.base.Ascii;
import com.google.common.util.concurrent.RateLimiter;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.witan.api.Settings;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.math.BigDecimal;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.spi.LoggingEventBuilder;

/**
 * Warns of slow work in the words and fields of etcd's log, on which people have alerts. It names
 * keys, and never a value or a password.
 */
public final class SlowCalls {
  private static final Logger LOG = LoggerFactory.getLogger("dev.witan.slow");

  /** Under overload every call is slow, and logging each would add to it. */
  private static final double LINES_PER_SECOND = 10;

  private static final int MAX_KEY_BYTES = 256;

  private final MemberLog log;
  private final long applyNanos;
  private final long callNanos;
  private final RateLimiter applyLines = RateLimiter.create(LINES_PER_SECOND);
  private final RateLimiter callLines = RateLimiter.create(LINES_PER_SECOND);

  public SlowCalls(Settings settings) {
    log = new MemberLog(settings.name());
    applyNanos = nanosOrNever(settings.logging().slowApply());
    callNanos = nanosOrNever(settings.logging().slowCall());
  }

  /** Returns whether it was slow. */
  public boolean applied(Command command, long nanos) {
    if (nanos <= applyNanos) return false;
    String action = Ascii.toLowerCase(command.getActionCase().name());
    Message request =
        command.hasPut()
            ? command.getPut()
            : command.hasDeleteRange() ? command.getDeleteRange() : command.getTxn();
    tookTooLong("", action + ":<" + keysOf(request) + ">", nanos);
    return true;
  }

  public void answered(String method, Message request, String remote, long nanos) {
    if (nanos > applyNanos && request instanceof RangeRequest)
      tookTooLong("read-only range ", keysOf(request), nanos);
    if (nanos <= callNanos || !callLines.tryAcquire()) return;
    warn(
        "request stats",
        LOG.atWarn()
            .addKeyValue("time spent", goDuration(nanos))
            .addKeyValue("remote", remote)
            .addKeyValue("response type", "/" + method)
            .addKeyValue("request size", request.getSerializedSize())
            .addKeyValue("request content", keysOf(request)));
  }

  private void tookTooLong(String prefix, String request, long nanos) {
    if (!applyLines.tryAcquire()) return;
    warn(
        "apply request took too long",
        LOG.atWarn()
            .addKeyValue("took", goDuration(nanos))
            .addKeyValue("expected-duration", goDuration(applyNanos))
            .addKeyValue("prefix", prefix)
            .addKeyValue("request", request));
  }

  private void warn(String message, LoggingEventBuilder event) {
    log.marked(() -> event.log(message));
  }

  private static String keysOf(Message request) {
    if (request instanceof RangeRequest range) return range(range.getKey(), range.getRangeEnd());
    if (request instanceof DeleteRangeRequest delete)
      return range(delete.getKey(), delete.getRangeEnd());
    if (request instanceof PutRequest put)
      return range(put.getKey(), ByteString.EMPTY) + " value_size:" + put.getValue().size();
    if (request instanceof TxnRequest txn && txn.getCompareCount() > 0)
      return "compare:<" + range(txn.getCompare(0).getKey(), txn.getCompare(0).getRangeEnd()) + ">";
    return "";
  }

  private static String range(ByteString key, ByteString end) {
    return "key:" + quoted(key) + (end.isEmpty() ? "" : " range_end:" + quoted(end));
  }

  private static String quoted(ByteString key) {
    return '"'
        + TextFormat.escapeBytes(key.substring(0, Math.min(key.size(), MAX_KEY_BYTES)))
        + '"';
  }

  private static String goDuration(long nanos) {
    boolean seconds = nanos >= 1_000_000_000;
    return BigDecimal.valueOf(nanos, seconds ? 9 : 6).stripTrailingZeros().toPlainString()
        + (seconds ? "s" : "ms");
  }

  private static long nanosOrNever(Duration limit) {
    return limit.isZero() ? Long.MAX_VALUE : limit.toNanos();
  }
}
