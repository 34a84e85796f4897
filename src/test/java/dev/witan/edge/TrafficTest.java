package dev.witan.edge;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import dev.witan.support.Http2;
import dev.witan.support.Mangler;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.function.IntSupplier;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Test;

class TrafficTest {
  private static final byte[] CALLS =
      Bytes.concat(
          Http2.frame(Http2.HEADERS, 0, 1, new byte[] {(byte) 0x83, 0x41, 3, 'a', '/', 'b'}),
          Http2.frame(Http2.CONTINUATION, Http2.END_HEADERS, 1, new byte[3]),
          Http2.frame(Http2.HEADERS, Http2.END_HEADERS, 3, new byte[] {0x41, (byte) 0x81, 0x63}),
          Http2.frame(Http2.DATA, 0, 3, new byte[20]),
          Http2.frame(Http2.PING, 0, 0, new byte[8]),
          Http2.frame(Http2.DATA, Http2.END, 1, new byte[7]),
          Http2.frame(Http2.RESET, 0, 1, new byte[4]));

  @Test
  void mangledFramesCostTheSameHoweverTheyAreCutAndAllOfItComesBack() {
    var random = new Random(1);
    var costs = new HashSet<List<Object>>();
    Mangler.feed(
        3000,
        List.of(CALLS),
        frames -> {
          ByteString all = ByteString.fromArray(Bytes.concat(Http2.PREFACE, frames));
          List<Object> whole = follow(all, all::length);
          assertThat(follow(all, () -> 1 + random.nextInt(20))).isEqualTo(whole);
          costs.add(whole);
        });
    assertThat(costs).hasSizeGreaterThan(10);
  }

  @Test
  void anUpgradeIsMaskedWhereverItsHeaderIsCut() {
    var request =
        ByteString.fromString(
            "GET /http2-settings HTTP/1.1\r\nHTTP2-Settings: x\n\nhttp2-settingS:");
    for (int cut = 0; cut < request.length(); cut++) {
      var mask = new UpgradeMask();
      assertThat(mask.accept(request.take(cut)).concat(mask.accept(request.drop(cut))).utf8String())
          .isEqualTo("GET /http2-settings HTTP/1.1\r\nHTTP2-Setting_: x\n\nhttp2-setting_:");
    }
  }

  private static List<Object> follow(ByteString bytes, IntSupplier sizes) {
    var crowd = new Crowd(Limits.of(1 << 30));
    var unread = new Unread(crowd);
    var traffic = new Traffic(new Unsent(new Budget(1)), unread);
    var repair = new AuthorityRepair();
    for (int at = 0, size; at < bytes.length(); at += size) {
      size = sizes.getAsInt();
      ByteString repaired = repair.accept(bytes.slice(at, at + size));
      if (repaired.nonEmpty()) traffic.received(repaired);
    }
    List<Object> cost = List.of(crowd.calls.used(), crowd.unread.used(), traffic.violation());
    unread.closeAll();
    assertThat(List.of(crowd.calls.used(), crowd.unread.used())).containsOnly(0L);
    return cost;
  }
}
