package dev.witan.member;

import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.peer.Transport;
import dev.witan.store.MachineCatalog;
import java.util.concurrent.Executor;

/**
 * What a member runs on. Whoever opened these closes them, once the member has stopped.
 *
 * @param blocking runs disk work and snapshot transfers, a thread for each
 */
public record Resources(
    Settings settings,
    DataDirectory directory,
    Transport transport,
    Executor blocking,
    MemberLog log,
    MachineCatalog machines,
    Seat seat) {}
