package dev.witan.api;

/**
 * A message for Witan. Each is answered once, by its own reply or by {@link Failed}. Commands run
 * side by side, so wait for one's reply before sending another that must come after it.
 */
public sealed interface Command
    permits Kv.Get,
        Kv.Range,
        Kv.Put,
        Kv.Delete,
        Kv.Txn,
        Kv.Compact,
        Leases.Grant,
        Leases.Hold,
        Leases.Renew,
        Leases.Revoke,
        Locks.Acquire,
        Locks.Release,
        Elections.Campaign,
        Elections.Proclaim,
        Elections.Resign,
        Elections.GetLeader,
        Watches.Subscribe,
        Watches.Unsubscribe,
        Watches.Follow,
        Watches.Unfollow,
        Members.Change,
        Machines.Submit,
        Machines.Query {}
