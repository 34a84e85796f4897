/** What the store asks of the engine that holds its values. */
package dev.witan.store.values;
