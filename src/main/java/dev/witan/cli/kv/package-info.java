/** {@code witan get}, {@code put}, {@code del} and {@code watch}. */
package dev.witan.cli.kv;
