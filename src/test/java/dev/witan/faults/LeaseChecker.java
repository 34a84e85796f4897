package dev.witan.faults;

import dev.witan.faults.History.Delivery;
import dev.witan.faults.History.Lease;
import dev.witan.faults.History.Watch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;

/**
 * Nobody learns of a lease's end, by an answer or by the deletion of its key, before the time that
 * its holder was promised. All clients share one clock, so there is no tolerance.
 */
final class LeaseChecker {
  private LeaseChecker() {}

  static List<String> check(History history, Witness witness) {
    var keyGone = new HashMap<Long, Long>();
    for (Watch watch : history.watches()) {
      for (Delivery delivery : watch.deliveries()) {
        Version event = delivery.event();
        if (event.isDeletion())
          witness
              .get(event.key(), event.revision() - 1)
              .ifPresent(old -> keyGone.merge(old.lease(), delivery.time(), Math::min));
      }
    }
    var findings = new ArrayList<String>();
    for (Lease lease : history.leases()) {
      long gone = Math.min(lease.foundGone(), keyGone.getOrDefault(lease.id(), History.NEVER));
      if (gone < Math.min(lease.promisedUntil(), lease.released()))
        findings.add(
            "Early expiry: lease %x was gone at %s, but promised until %s"
                .formatted(lease.id(), History.time(gone), History.time(lease.promisedUntil())));
    }
    return findings;
  }
}
