/** {@code witan snapshot save}, {@code restore} and {@code status}. */
package dev.witan.cli.snapshot;
