package dev.witan.edge.status;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.gson.JsonObject;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.Page;
import dev.witan.edge.method.Query;
import dev.witan.member.local.LocalMember;
import dev.witan.store.Alarms;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.RangeRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The health checks, in etcd's words. A check gives what is wrong, or nothing. */
public record HealthChecks(LocalMember member, Duration timeout) {
  private record Check(String name, Supplier<CompletionStage<Optional<String>>> run) {}

  public List<Page> pages() {
    // It reads the index alone, and needs no quorum. A member that cannot read its values stops.
    Supplier<Optional<String>> read =
        () -> problemOf(member.localView().range(RangeRequest.getDefaultInstance()));
    List<Check> live = List.of(local("serializable_read", read));
    var ready = new ArrayList<>(live);
    ready.add(new Check("linearizable_read", this::linearizableRead));
    ready.add(
        local(
            "data_corruption",
            () -> problemIf(isRaised(AlarmType.CORRUPT), "alarm activated: CORRUPT")));
    ready.add(
        local(
            "non_learner",
            () -> problemIf(member.status().isPlainLearner(), "not supported for learner")));
    var pages = new ArrayList<Page>();
    pages.add(new Page("/health", Page.Kind.OPEN, this::health));
    addProbes(pages, "/livez", live);
    addProbes(pages, "/readyz", ready);
    return pages;
  }

  private CompletionStage<Response> health(Query query) {
    Optional<String> problem =
        Stream.of(AlarmType.CORRUPT, AlarmType.NOSPACE)
            .filter(type -> isRaised(type) && !query.getAll("exclude").contains(type.name()))
            .findFirst()
            .map(type -> "ALARM " + type);
    if (problem.isPresent() || query.get("serializable").orElse("").equals("true"))
      return completedFuture(verdict(problem));
    if (member.status().leader() == 0)
      return completedFuture(verdict(Optional.of("RAFT NO LEADER")));
    return linearizableRead()
        .thenApply(failure -> verdict(failure.map(text -> "RANGE ERROR:" + text)));
  }

  private static Response verdict(Optional<String> problem) {
    var body = new JsonObject();
    body.addProperty("health", String.valueOf(problem.isEmpty()));
    body.addProperty("reason", problem.orElse(""));
    return Response.json(
        problem.isEmpty() ? HttpResponseStatus.OK : HttpResponseStatus.SERVICE_UNAVAILABLE,
        body.toString());
  }

  private static void addProbes(List<Page> pages, String path, List<Check> checks) {
    pages.add(probePage(path, checks));
    for (Check check : checks) pages.add(probePage(path + "/" + check.name(), List.of(check)));
  }

  private static Page probePage(String path, List<Check> checks) {
    return new Page(path, Page.Kind.OPEN, query -> probe(checks, query));
  }

  private static CompletionStage<Response> probe(List<Check> checks, Query query) {
    CompletionStage<String> lines = completedFuture("");
    for (Check check : checks) {
      if (query.getAll("exclude").contains(check.name())) continue;
      lines =
          lines.thenCombine(
              check.run().get(),
              (earlier, problem) ->
                  earlier
                      + problem
                          .map(text -> "[-]%s failed: %s\n".formatted(check.name(), text))
                          .orElse("[+]" + check.name() + " ok\n"));
    }
    return lines.thenApply(
        report ->
            report.contains("[-]")
                ? Response.text(HttpResponseStatus.SERVICE_UNAVAILABLE, report)
                : Response.text(
                    HttpResponseStatus.OK,
                    query.get("verbose").isPresent() ? report + "ok\n" : "ok\n"));
  }

  private CompletionStage<Optional<String>> linearizableRead() {
    if (member.status().leader() == 0)
      return completedFuture(Optional.of(EdgeErrors.NO_LEADER.message()));
    return member.linearizableView(timeout).thenApply(HealthChecks::problemOf);
  }

  private static Optional<String> problemOf(Result<?> read) {
    return read.fold(value -> Optional.empty(), error -> Optional.of(error.message()));
  }

  private boolean isRaised(AlarmType type) {
    return Alarms.isRaised(member.localView().alarms(), type);
  }

  private static Check local(String name, Supplier<Optional<String>> run) {
    return new Check(name, () -> completedFuture(run.get()));
  }

  private static Optional<String> problemIf(boolean wrong, String problem) {
    return wrong ? Optional.of(problem) : Optional.empty();
  }
}
