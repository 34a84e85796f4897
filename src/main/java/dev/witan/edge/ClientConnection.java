package dev.witan.edge;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.MapMaker;
import dev.witan.wire.RpcException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Map;
import org.apache.pekko.NotUsed;
import org.apache.pekko.http.javadsl.model.AttributeKeys;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.RemoteAddress;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Flow;

/** What the calls on one connection share. */
final class ClientConnection {
  /**
   * All that Pekko passes from a connection to its requests is the address, so each connection gets
   * an address object of its own. Weak keys are compared by identity.
   */
  private static final Map<InetAddress, ClientConnection> BY_ADDRESS =
      new MapMaker().weakKeys().makeMap();

  private final SharedKillSwitch streams = KillSwitches.shared("connection");

  /** Returns the address to give Pekko in place of the real one. */
  InetSocketAddress register(InetSocketAddress remote) throws UnknownHostException {
    var own = InetAddress.getByAddress(remote.getAddress().getAddress());
    BY_ADDRESS.put(own, this);
    return new InetSocketAddress(own, remote.getPort());
  }

  static ClientConnection of(HttpRequest request) {
    InetAddress own =
        request
            .getAttribute(AttributeKeys.remoteAddress)
            .flatMap(RemoteAddress::getAddress)
            .orElseThrow();
    return requireNonNull(BY_ADDRESS.get(own));
  }

  /** Over HTTP/1.1, Pekko notices that a client has gone only when it next writes. */
  <T> Flow<T, T, NotUsed> whileOpen() {
    return Flow.<T>create().via(streams.flow());
  }

  void closed() {
    streams.abort(new RpcException(EdgeErrors.CANCELLED));
  }
}
