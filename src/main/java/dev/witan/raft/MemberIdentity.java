package dev.witan.raft;

import dev.witan.wire.log.Profile;

/** Who this member is. The incarnation names its data directory. */
public record MemberIdentity(long id, long incarnation, Profile profile) {}
