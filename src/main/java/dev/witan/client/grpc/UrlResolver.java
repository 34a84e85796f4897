package dev.witan.client.grpc;

import dev.witan.net.Resolver;
import io.grpc.Attributes;
import io.grpc.EquivalentAddressGroup;
import io.grpc.NameResolver;
import io.grpc.NameResolverProvider;
import io.grpc.Status;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Tells gRPC where one URL leads. Its own resolver refuses a name with an underscore. */
final class UrlResolver extends NameResolverProvider {
  private static final String SCHEME = "witan";
  static final String TARGET = SCHEME + ":///member";

  private final URI url;
  private final String authority;
  private final Executor lookups;

  UrlResolver(URI url, String authority, Executor lookups) {
    this.url = url;
    this.authority = authority;
    this.lookups = lookups;
  }

  @Override
  public NameResolver newNameResolver(URI target, NameResolver.Args args) {
    return new Lookup(args);
  }

  @Override
  public String getDefaultScheme() {
    return SCHEME;
  }

  /** gRPC checks these against the channel's type, which is chosen by the same URL. */
  @Override
  public Collection<Class<? extends SocketAddress>> getProducedSocketAddressTypes() {
    return List.of();
  }

  @Override
  protected boolean isAvailable() {
    return true;
  }

  @Override
  protected int priority() {
    return 5;
  }

  /** It blocks, and gives what to tell gRPC. */
  @SuppressWarnings({
    "deprecation",
    "InlineMeInliner"
  }) // A host may bring a gRPC that lacks what replaces it.
  private Consumer<NameResolver.Listener2> lookUp() {
    try {
      var found =
          Resolver.SYSTEM.addressesOf(url).stream().map(EquivalentAddressGroup::new).toList();
      return listener -> listener.onAddresses(found, Attributes.EMPTY);
    } catch (IOException e) {
      return listener ->
          listener.onError(
              Status.UNAVAILABLE.withDescription("Unable to resolve host").withCause(e));
    }
  }

  /** gRPC calls it in the channel's synchronization context. */
  private final class Lookup extends NameResolver {
    private final Args args;

    /** Null before the start and after the end. */
    private @Nullable Listener2 listener;

    private boolean resolving;

    Lookup(Args args) {
      this.args = args;
    }

    @Override
    public String getServiceAuthority() {
      return authority;
    }

    @Override
    public void start(Listener2 listener) {
      this.listener = listener;
      refresh();
    }

    @Override
    public void refresh() {
      if (resolving) return;
      resolving = true;
      lookups.execute(
          () -> {
            var result = lookUp();
            args.getSynchronizationContext().execute(() -> finish(result));
          });
    }

    private void finish(Consumer<Listener2> result) {
      resolving = false;
      if (listener != null) result.accept(listener);
    }

    @Override
    public void shutdown() {
      listener = null;
    }
  }
}
