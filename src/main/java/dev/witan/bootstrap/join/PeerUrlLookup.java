package dev.witan.bootstrap.join;

import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.protobuf.util.JsonFormat;
import dev.witan.api.MemberInfo;
import dev.witan.tls.Tls;
import dev.witan.wire.etcd.MemberListResponse;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Asks client ports where their clusters' peer ports are, which they tell without a login. */
record PeerUrlLookup(Tls clients, Duration timeout) {
  record Listing(long clusterId, List<URI> peerUrls) {}

  /** An HTTP server answers, and not as a member does. */
  static final class UnexpectedServerException extends IOException {
    private static final long serialVersionUID = 1;

    UnexpectedServerException(String message) {
      super(message);
    }
  }

  /** Blocks. Empty if the member there is in no cluster yet. */
  Optional<Listing> list(URI clientUrl) throws IOException {
    // etcd would list its members too, whose peer ports then keep silent.
    var probe = new HttpRequester(clientUrl, HttpMethod.GET, "/witan/v1/members/list", "");
    if (probe.send(clients, timeout).status() == HTTP_NOT_FOUND)
      throw new UnexpectedServerException(
          "what answers is not Witan, or serves no JSON there. If it is Witan, give a peer URL. If it is etcd, which no member can join, move over with 'witan snapshot restore'");
    HttpRequester.Answer response =
        new HttpRequester(clientUrl, HttpMethod.POST, "/v3/cluster/member/list", "{}")
            .send(clients, timeout);
    if (response.status() == HTTP_UNAVAILABLE) return Optional.empty();
    if (response.status() != 200)
      throw new UnexpectedServerException(
          "it refuses to list the members, with HTTP status %d. Give a peer URL"
              .formatted(response.status()));
    var list = MemberListResponse.newBuilder();
    JsonFormat.parser().ignoringUnknownFields().merge(response.body(), list);
    try {
      List<URI> urls =
          list.getMembersList().stream()
              .flatMap(member -> member.getPeerURLsList().stream())
              .map(MemberInfo::peerUrl)
              .toList();
      if (urls.isEmpty()) throw new IOException("the answer lists no member");
      return Optional.of(new Listing(list.getHeader().getClusterId(), urls));
    } catch (IllegalArgumentException e) {
      throw new IOException(e);
    }
  }
}
