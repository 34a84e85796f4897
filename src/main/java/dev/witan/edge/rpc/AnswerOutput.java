package dev.witan.edge.rpc;

import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.method.AnswerReader;

/**
 * The way from one call's answers to its client.
 *
 * @param weight how much each encoded byte counts
 */
record AnswerOutput(ResponseBudget answers, AnswerReader reader, HttpCall call, int weight) {}
