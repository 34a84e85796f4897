/** Metrics, recent events and logging. A new metric goes here. */
package dev.witan.member.observe;
