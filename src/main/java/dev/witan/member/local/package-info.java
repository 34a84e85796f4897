/** The member in this process, as the edge and discovery call it. */
package dev.witan.member.local;
