package dev.witan.member.start;

import dev.witan.api.Settings;
import dev.witan.engine.StoreFiles;
import dev.witan.journal.DataDirectory;
import dev.witan.member.observe.MemberLog;
import dev.witan.memory.HeapShares;
import dev.witan.peer.Transport;
import dev.witan.store.machine.MachineCatalog;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;

/**
 * What a member runs on. Whoever opened these closes them, once the member has stopped.
 *
 * @param blocking runs disk work and snapshot transfers, a thread for each
 * @param later runs a task after a delay, to the millisecond, which the actor system does not
 */
public record Resources(
    Settings settings,
    DataDirectory directory,
    StoreFiles files,
    HeapShares heap,
    Transport transport,
    Executor blocking,
    BiConsumer<Duration, Runnable> later,
    MemberLog log,
    MachineCatalog machines,
    StartIdentity identity) {}
