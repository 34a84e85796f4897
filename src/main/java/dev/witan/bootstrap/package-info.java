/** What discovery and {@code --join} share: how each takes part in a member's run. */
package dev.witan.bootstrap;
