/** Real clusters in one JVM, for tests. Start at {@link dev.witan.testkit.TestCluster}. */
package dev.witan.testkit;
