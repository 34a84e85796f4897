package example.plain;

import dev.witan.plain.WitanClient;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/** A get, a lock, an elected task and a cached prefix. The arguments are the members' URLs. */
public class FourJobs {
  public static void main(String[] endpoints) throws InterruptedException {
    try (var witan = WitanClient.connect(endpoints)) {
      witan.put("/config/greeting", "hello");
      System.out.println(witan.get("/config/greeting").orElseThrow().text());
      try (var lock = witan.lock("printer", Duration.ofSeconds(10))) {
        System.out.println("Printing, with the token " + lock.fencingToken());
      }
      var ran = new CountDownLatch(1);
      witan.whileElected("janitor", "node1", claim -> ran.countDown());
      ran.await();
      var config = witan.view("/config/");
      System.out.println("Cached: " + config.get("/config/greeting").orElseThrow().text());
    }
  }
}
