/** Watchers, as cursors into the store's history. */
package dev.witan.watch;
