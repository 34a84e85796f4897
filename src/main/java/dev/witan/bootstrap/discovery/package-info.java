/** Discovery's loop, which collects reports and acts on the rules. */
package dev.witan.bootstrap.discovery;
