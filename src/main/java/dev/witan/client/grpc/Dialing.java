package dev.witan.client.grpc;

import java.time.Duration;
import java.util.function.UnaryOperator;

/**
 * What a command line may say of its connections, and a host's settings may not.
 *
 * @param patience how long a member has to accept a connection
 * @param verifies false to believe any certificate
 * @param spelling gives the name by which the user knows a setting
 */
public record Dialing(Duration patience, boolean verifies, UnaryOperator<String> spelling) {
  static final Dialing OF_A_HOST = new Dialing(Duration.ofSeconds(2), true, key -> key);
}
