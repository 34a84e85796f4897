/** The member actor, its protocol and its children. */
package dev.witan.member;
