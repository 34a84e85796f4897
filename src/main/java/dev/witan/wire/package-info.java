/** The generated messages, and errors and results as values. */
package dev.witan.wire;
