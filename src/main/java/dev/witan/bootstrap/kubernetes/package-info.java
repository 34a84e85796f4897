/** Reads pods and StatefulSets from the Kubernetes API. */
package dev.witan.bootstrap.kubernetes;
