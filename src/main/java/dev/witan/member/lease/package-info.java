/** Times leases, and takes their renewals and expiries to the log. */
package dev.witan.member.lease;
