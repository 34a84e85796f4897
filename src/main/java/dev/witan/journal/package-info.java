/** A member's durable state: the data directory, the log writer and snapshot files. */
package dev.witan.journal;
