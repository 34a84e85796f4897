package dev.witan.bootstrap;

import dev.witan.wire.peer.Report;
import java.util.List;

/**
 * What one round of enquiries showed.
 *
 * @param reports one from each other process that answered
 * @param doubts why there may be processes beside those
 */
record Sighting(List<Report> reports, List<String> doubts) {}
