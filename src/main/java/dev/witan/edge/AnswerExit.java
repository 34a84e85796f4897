package dev.witan.edge;

/**
 * The way from one call's answers to its client.
 *
 * @param weight how much each encoded byte counts
 */
record AnswerExit(Answers answers, AnswerReader reader, HttpCall call, int weight) {}
