/** The deterministic state that every member holds. A new kind of log entry is applied here. */
package dev.witan.store;
