package dev.witan.edge;

import dev.witan.member.MemberStatus;
import dev.witan.wire.etcd.ResponseHeader;

/** The header of a top-level response, which says who answered. */
final class ResponseHeaders {
  private ResponseHeaders() {}

  static ResponseHeader of(MemberStatus status, long revision) {
    return ResponseHeader.newBuilder()
        .setClusterId(status.configuration().getClusterId())
        .setMemberId(status.id())
        .setRaftTerm(status.term())
        .setRevision(revision)
        .build();
  }
}
