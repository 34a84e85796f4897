/** The {@code witan} command, and the only code that touches JVM-wide state. */
package dev.witan.cli;
