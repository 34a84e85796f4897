/** The deterministic state that every member holds: keys, their revisions and transactions. */
package dev.witan.store;
