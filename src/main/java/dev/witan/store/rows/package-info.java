/** Rows that are overwritten in the engine, and still give a view of each moment. */
package dev.witan.store.rows;
