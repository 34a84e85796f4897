package dev.witan.edge.method;

import com.google.protobuf.Message;
import dev.witan.member.replica.MemberStatus;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.ResponseHeader;

/** The header of a top-level response, which says who answered. */
public final class ResponseHeaders {
  private ResponseHeaders() {}

  public static ResponseHeader of(MemberStatus status, long revision) {
    return ResponseHeader.newBuilder()
        .setClusterId(status.configuration().getClusterId())
        .setMemberId(status.id())
        .setRaftTerm(status.term())
        .setRevision(revision)
        .build();
  }

  /** Fills in a header that holds only the revision. The commonest calls are spared reflection. */
  public static Message complete(Message response, MemberStatus status) {
    if (response instanceof PutResponse put) {

      return put.toBuilder().setHeader(of(status, put.getHeader().getRevision())).build();
    }
    if (response instanceof RangeResponse range)
      return range.toBuilder().setHeader(of(status, range.getHeader().getRevision())).build();
    var field = response.getDescriptorForType().findFieldByName("header");
    return response.toBuilder()
        .setField(field, of(status, ((ResponseHeader) response.getField(field)).getRevision()))
        .build();
  }
}
