package dev.witan.member;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.witan.api.Settings;
import dev.witan.journal.ConflictNote;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.StorageException;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.MemberException;
import dev.witan.peer.ForwardingTransport;
import dev.witan.peer.Transport;
import dev.witan.raft.IdentityRemedies;
import dev.witan.raft.config.LoneFounder;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersQuery;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A member's transport, which stops a {@link LoneFounder} that another cluster has on record.
 * Members keep dialling all whom they have on record, so it asks whoever dials for their members.
 */
public final class FounderGuard extends ForwardingTransport {
  private static final Envelope QUERY =
      Envelope.newBuilder().setMembersQuery(MembersQuery.getDefaultInstance()).build();

  private final Settings settings;
  private final ConflictNote note;
  private final Executor blocking;
  private final MemberLog log;

  /** Cause and remedy, once a conflict is known. */
  private final CompletableFuture<String> conflict = new CompletableFuture<>();

  private volatile CompletableFuture<?> noted = completedFuture(true);

  /** Set for as long as the member is a lone founder. */
  private volatile @Nullable Member guarded;

  private volatile @Nullable Listener listener;
  private volatile boolean listening;

  public FounderGuard(
      Transport inner,
      Settings settings,
      DataDirectory directory,
      Executor blocking,
      MemberLog log) {
    super(inner);

    this.settings = settings;
    this.blocking = blocking;
    this.log = log;
    note = new ConflictNote(directory);
  }

  /**
   * To be called before the member begins or serves. If it is a lone founder, this may block for as
   * long as a running member takes to dial it, counted from when the peer port opened.
   *
   * @throws MemberException if another cluster has it on record, or had at an earlier start
   */
  public void watch(Member member, Duration patience, Duration open)
      throws MemberException, StorageException {
    // Discovery has a founding rule of its own, which asks the other processes.
    if (settings.discovery().isPresent() || asLoneFounder(member).isEmpty()) return;
    Optional<String> earlier = note.read();
    if (earlier.isPresent()) throw new MemberException(withWayForward(earlier.get()));
    guarded = member;
    if (patience.isZero() || !mayBeSought()) return;
    listen();
    // A dial while the data was being recovered was turned away, and must be waited for anew.
    Duration wait = inner.wasDialled() ? patience : patience.minus(open);
    if (wait.isNegative()) return;
    log.info(
        "This member is alone, so it listens for %d ms for a cluster that has it on record"
            .formatted(wait.toMillis()));
    String heard = conflict.copy().completeOnTimeout("", wait.toMillis(), MILLISECONDS).join();
    if (!heard.isEmpty()) throw new MemberException(heard);
  }

  @Override
  public void start(Listener member) {
    listener = member;
    listen();
  }

  /** Completes only once a conflict, if there is one, is on disk. */
  @Override
  public CompletionStage<Void> close() {
    return inner.close().thenCompose(closed -> CompletableFuture.allOf(noted));
  }

  private void listen() {
    if (listening) return;
    listening = true;
    inner.start(new Inspector());
  }

  /** Only this machine reaches the default peer URL, so there a member's dial is never slow. */
  private boolean mayBeSought() {
    // Nobody can dial a member that takes another port at each start.
    if (settings.listenPeerUrls().stream().allMatch(url -> url.getPort() == 0)) return false;
    return Stream.of("listen-peer-urls", "initial-advertise-peer-urls", "initial-cluster")
            .anyMatch(settings::isSet)
        || inner.isDialled().toCompletableFuture().join();
  }

  private static Optional<LoneFounder> asLoneFounder(Member member) {
    MemberStatus status = member.status();
    return LoneFounder.in(status.configuration(), status.id());
  }

  private void inspect(Member member, List<Envelope> envelopes, Link link) {
    LoneFounder founder = asLoneFounder(member).orElse(null);
    if (founder == null) {
      guarded = null;
      return;
    }
    for (Envelope envelope : envelopes) {
      OptionalLong formerSelf = founder.formerSelfIn(envelope);
      if (formerSelf.isPresent()) {
        stop(
            member, IdentityRemedies.foundedTwice(envelope.getClusterId(), formerSelf.getAsLong()));
      } else if (founder.isFromOtherCluster(envelope) && !isQuestionOrAnswer(envelope)) {
        link.send(QUERY, Lane.CONTROL);
      }
    }
  }

  /**
   * An asker would take a query for its answer, and a query in reply to a reply would never end.
   */
  private static boolean isQuestionOrAnswer(Envelope envelope) {
    return envelope.hasMembersQuery() || envelope.hasEnquiry() || envelope.hasMembersReply();
  }

  private synchronized void stop(Member member, String causeAndRemedy) {
    if (conflict.isDone()) return;
    String message = withWayForward(causeAndRemedy);
    member.discovery().fail(message);
    noted = CompletableFuture.runAsync(() -> record(causeAndRemedy), blocking);
    conflict.complete(message);
  }

  private void record(String causeAndRemedy) {
    try {
      note.write(causeAndRemedy);
    } catch (StorageException e) {
      log.warn(requireNonNull(e.getMessage()));
    }
  }

  private String withWayForward(String causeAndRemedy) {
    return "%s Any write that this member has acknowledged is only in this directory, so first run 'witan snapshot save' with its --data-dir. If this is meant to be a new cluster, stop the old one's members or remove this one there, then delete %s and start again."
        .formatted(causeAndRemedy, note.path());
  }

  /** Until the member begins, what comes in is inspected and dropped. */
  private final class Inspector implements Listener {
    @Override
    public CompletionStage<?> received(List<Envelope> envelopes, Link link) {
      Member member = guarded;
      if (member != null) inspect(member, envelopes, link);
      Listener next = listener;
      // A member that has stopped would never take them, and the connection would stall.
      return next == null || conflict.isDone()
          ? completedFuture(true)
          : next.received(envelopes, link);
    }

    @Override
    public void arriving(Envelope sender) {
      Listener next = listener;
      if (next != null) next.arriving(sender);
    }

    @Override
    public void quiet(Link link) {
      if (guarded != null) link.send(QUERY, Lane.CONTROL);
    }

    @Override
    public void connected(long peer) {
      Listener next = listener;
      if (next != null) next.connected(peer);
    }

    @Override
    public void refused(long peer) {
      Listener next = listener;
      if (next != null) next.refused(peer);
    }

    @Override
    public void snapshot(Envelope offer, InputStream bytes) throws IOException {
      Listener next = listener;
      if (next == null) throw new IOException("the receiver is starting");
      next.snapshot(offer, bytes);
    }
  }
}
