/** {@code witan server} and {@code dev}. Their flags derive from {@code reference.conf}. */
package dev.witan.cli.server;
