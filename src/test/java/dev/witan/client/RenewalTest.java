package dev.witan.client;

import static dev.witan.support.Waits.eventually;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.api.Leases;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Against a store that answers each renewal when the test says so. */
class RenewalTest {
  private static final ActorTestKit kit = ActorTestKit.create();

  private record Asked(long at, Duration timeout, CompletableFuture<Message> answer) {
    void acknowledge() {
      answer.complete(LeaseKeepAliveResponse.newBuilder().setTTL(1).build());
    }

    void fail() {
      answer.completeExceptionally(new RpcException(new RpcError(Code.UNAVAILABLE, "no answer")));
    }
  }

  private final BlockingQueue<Asked> asked = new LinkedBlockingQueue<>();

  private final Backend store =
      new Backend() {
        @Override
        @SuppressWarnings("unchecked")
        public <Q extends Message, R extends Message> CompletionStage<R> call(
            Rpc<Q, R> rpc, Q request, Duration timeout) {
          var call = new Asked(System.nanoTime(), timeout, new CompletableFuture<>());
          asked.add(call);
          return call.answer().thenApply(answer -> (R) answer);
        }

        @Override
        public <Q extends Message, R extends Message> Source<R, ?> stream(
            Rpc<Q, R> rpc, Source<Q, ?> requests) {
          return Source.never();
        }

        @Override
        public CompletionStage<MembershipOutcome> changeMembership(MembershipRequest request) {
          return new CompletableFuture<>();
        }

        @Override
        public boolean failsOver() {
          return false;
        }

        @Override
        public Duration timeout() {
          return ofSeconds(10);
        }
      };

  @AfterAll
  static void stop() {
    kit.shutdownTestKit();
  }

  @Test
  void aLateAcknowledgementCountsFromWhenTheRenewalWasSent() {
    Renewal renewal = renewing(ofSeconds(1), ofMillis(1));
    Asked first = next();

    awaitAge(first, ofMillis(300));
    first.acknowledge();
    awaitAge(first, ofMillis(800));

    assertThat(renewal.isAlive()).isFalse();
    eventually("the loss").until(renewal.lost().toCompletableFuture()::isDone);
  }

  @Test
  void aFailedRenewalIsRetriedWithMoreTime() {
    Renewal renewal = renewing(ofMinutes(10), ofMillis(10));
    Asked first = next();

    first.fail();
    Asked second = next();
    second.acknowledge();

    assertThat(second.timeout()).isGreaterThan(ofSeconds(9));
    assertThat(next().timeout()).isLessThanOrEqualTo(ofMillis(10));
    assertThat(renewal.isAlive()).isTrue();
  }

  private Renewal renewing(Duration ttl, Duration interval) {
    var calls = new LeaseCommands(new Retries(store, kit.system()));
    return new Renewal(calls, new Leases.Granted(1, ttl), System.nanoTime(), interval, () -> {});
  }

  private Asked next() {
    return eventually("a renewal").until(asked::poll, Objects::nonNull);
  }

  private static void awaitAge(Asked call, Duration age) {
    eventually("time to pass").until(() -> System.nanoTime() - call.at() >= age.toNanos());
  }
}
