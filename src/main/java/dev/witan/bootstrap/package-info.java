/**
 * Discovery: how processes find each other, found a cluster, join it and leave it by themselves.
 */
package dev.witan.bootstrap;
