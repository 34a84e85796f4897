/** The store on disk: its values in RocksDB, and snapshots of them with the index. */
package dev.witan.engine;
