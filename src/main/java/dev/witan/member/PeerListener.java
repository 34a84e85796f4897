package dev.witan.member;

import static java.util.Objects.requireNonNull;

import dev.witan.journal.StorageException;
import dev.witan.member.MemberProtocol.Command;
import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.start.Resources;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Link;
import dev.witan.store.Store;
import dev.witan.store.machine.MachineException;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pekko.actor.typed.ActorRef;

/** Turns what the transport hears into messages for the member actor. */
record PeerListener(ActorRef<Command> member, Resources resources, MemberState shared)
    implements Transport.Listener {
  private static final long ANSWER_SECONDS = 10;

  @Override
  public CompletionStage<?> received(List<Envelope> envelopes, Link link) {
    var taken = new CompletableFuture<Void>();
    member.tell(new Internal.FromPeer(envelopes, link, taken));
    return taken;
  }

  @Override
  public void arriving(Envelope sender) {
    member.tell(new Internal.Arriving(sender));
  }

  @Override
  public void connected(long peer) {
    member.tell(new Internal.Connected(peer));
  }

  @Override
  public void refused(long peer) {
    member.tell(new Internal.PeerGone(peer));
  }

  @Override
  public void snapshot(Envelope offer, InputStream bytes) throws IOException {
    // Receiving displaces our own snapshot, so a stranger's must be turned away before that.
    if (!offer.hasSnapshot() || !isWanted(offer))
      throw new IOException(
          "the sender is not the receiver's leader, or applying is stalled there");
    try {
      Optional<Store> store = resources.files().receive(bytes, () -> shared.view);
      store.ifPresent(received -> received.use(resources.machines()));
      member.tell(
          store.isPresent()
              ? new Internal.SnapshotReceived(offer, store.get())
              : new Internal.Reload());
    } catch (MachineException e) {
      member.tell(new Internal.Fail(requireNonNull(e.getMessage())));
      throw new IOException("the receiver lacks a state machine", e);
    } catch (StorageException e) {
      member.tell(new Internal.Fail(requireNonNull(e.getMessage())));
      throw new IOException("the receiver's disk failed", e);
    }
  }

  private boolean isWanted(Envelope offer) throws IOException {
    var wanted = new CompletableFuture<Boolean>();
    member.tell(new Internal.SnapshotOffered(offer, wanted));
    try {
      return wanted.get(ANSWER_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException | ExecutionException | TimeoutException e) {
      throw new IOException("the receiver is stopping", e);
    }
  }
}
