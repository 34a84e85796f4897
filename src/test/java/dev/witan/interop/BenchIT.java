package dev.witan.interop;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class BenchIT {
  @TempDir Path directory;

  @Test
  void theJarMeasuresEtcdAndLeavesNoKeyEvenAfterASignal() throws IOException {
    try (var etcd = new Etcd(directory);
        var rpc = new Rpc(etcd.port())) {
      long before =
          eventually("etcd serves")
              .ignoreExceptions()
              .until(() -> revision(rpc), found -> found > 0);
      String json = Program.run(bench(etcd, "watch --watchers=20 --seconds=1 --json")).orFail();
      JsonObject figures = JsonParser.parseString(json).getAsJsonObject();
      JsonObject events = figures.getAsJsonObject("events");
      long puts = figures.get("succeeded").getAsLong();
      assertThat(events.get("in_time").getAsLong() + events.get("late").getAsLong())
          .isPositive()
          .isEqualTo(20 * puts);
      // The trial put and the delete take one each.
      long after = revision(rpc);
      assertThat(after - before).isEqualTo(puts + 2);

      try (Program endless = Program.start(bench(etcd, "put --seconds=1000"))) {
        endless.awaitThat("it measures", () -> revision(rpc) > after + 10);
        Program.Outcome outcome = endless.terminate();
        assertThat(outcome.status()).isEqualTo(130);
        assertThat(outcome.out()).contains("puts/s", "cut short", "p99", "Failed    0");
        assertThat(outcome.err()).contains("/witan-bench/", "Interrupted").hasLineCount(2);
      }
      assertThat(everything(rpc).getCount()).isZero();
    }
  }

  private ProcessBuilder bench(Etcd etcd, String arguments) {
    String all =
        "bench --warm-up=0 --keys=100 --command-timeout=30s --endpoints=127.0.0.1:%d %s"
            .formatted(etcd.port(), arguments);
    return Program.witan(directory, List.of(all.split(" ")));
  }

  private static long revision(Rpc rpc) {
    return everything(rpc).getHeader().getRevision();
  }

  private static RangeResponse everything(Rpc rpc) {
    ByteString zero = ByteString.copyFrom(new byte[1]);
    var request = RangeRequest.newBuilder().setKey(zero).setRangeEnd(zero).setCountOnly(true);
    return (RangeResponse) rpc.call(request.build()).orThrow();
  }
}
