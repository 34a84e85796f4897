/** Backup files, Witan's and etcd's: how they are kept, checked and restored. */
package dev.witan.backup;
