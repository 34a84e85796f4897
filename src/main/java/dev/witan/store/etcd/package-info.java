/** Writes a store as etcd's database file, which is what a backup is. */
package dev.witan.store.etcd;
