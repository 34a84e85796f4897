/** {@code witan status} and {@code witan member}. */
package dev.witan.cli.cluster;
