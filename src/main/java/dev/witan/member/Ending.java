package dev.witan.member;

/** Why a member stopped. The message is empty if it was asked to. */
public record Ending(boolean failed, String message) {}
