/** {@code witan bench}, which measures any server of etcd's v3 protocol. */
package dev.witan.cli.bench;
