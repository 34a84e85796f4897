package dev.witan.client;

import dev.witan.api.Claim;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Read;
import dev.witan.client.grpc.KvWire;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import io.grpc.Status.Code;
import java.util.List;
import org.apache.pekko.util.ByteString;

/** The keys of a lock or an election, which are etcd's: one for each lease, under the name. */
public final class ContenderKeys {
  private ContenderKeys() {}

  public static Keys all(String name) {
    return Keys.prefix(name.concat("/"));
  }

  public static ByteString of(String name, long lease) {
    return ByteString.fromString(name.concat(suffix(lease)));
  }

  /** The contenders in order of arrival, or in reverse. */
  public static RangeRequest.Builder byArrival(
      String name, RangeRequest.SortOrder order, int limit) {
    return KvWire.range(Read.of(all(name)).withLimit(limit)).toBuilder()
        .setSortTarget(RangeRequest.SortTarget.CREATE)
        .setSortOrder(order);
  }

  /**
   * The entries that were read under the name.
   *
   * @throws RpcException if one is not a contender's, since it would hold the lock for ever
   */
  public static List<KeyValue> in(String name, RangeResponse read) {
    List<KeyValue> entries = read.getKvsList().stream().map(KvWire::entry).toList();
    for (KeyValue entry : entries) {
      if (entry.lease() == 0 || !entry.keyText().endsWith(suffix(entry.lease())))
        throw new RpcException(
            new RpcError(
                    Code.INVALID_ARGUMENT,
                    "The lock or election \"%s\" needs all keys under \"%s/\", and \"%s\" is an ordinary key. Use another name, or move that key"
                        .formatted(name, name, entry.keyText()))
                .withDoubt(false));
    }
    return entries;
  }

  public static Claim claim(String name, KeyValue entry) {
    return new Claim(name, entry.key(), entry.lease(), entry.createRevision());
  }

  private static String suffix(long lease) {
    return "/" + Long.toString(lease, 16);
  }
}
