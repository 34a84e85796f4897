/** Ranges and transactions, and the views and answers that are read from the index. */
package dev.witan.store.kv;
