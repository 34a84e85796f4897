/** The leases, and the keys attached to each. */
package dev.witan.store.lease;
