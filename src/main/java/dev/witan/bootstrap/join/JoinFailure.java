package dev.witan.bootstrap.join;

import com.google.common.base.Throwables;
import dev.witan.tls.Tls;
import java.io.EOFException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Why a URL that was to lead to a cluster gave no report.
 *
 * @param why sentences that end with the remedy
 * @param patience for how long waiting may yet help
 */
record JoinFailure(URI url, String why, Duration patience) {
  /** A member that is just stopping hangs up as a stranger does. */
  static final Duration BRIEF = Duration.ofSeconds(1);

  static final Duration ENDLESS = ChronoUnit.FOREVER.getDuration();

  /** A member resets connections while it reads its data, and a plain port does so to TLS. */
  private static final Duration STARTUP_TIME = Duration.ofSeconds(20);

  static JoinFailure lasting(URI url, String why) {
    return new JoinFailure(url, why, BRIEF);
  }

  static JoinFailure ofPeer(URI url, Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    if (isAbsent(failure)) return absent(url, root);
    if (Tls.fault(failure).isPresent())
      return lasting(
          url,
          sentence(root.getMessage())
              + " Check the members' --peer-cert-file and --peer-trusted-ca-file.");
    if (root instanceof EOFException || root instanceof ProtocolException)
      return lasting(url, "what answers is not Witan, or needs https:// and certificates.");
    if (root instanceof SocketException)
      return new JoinFailure(
          url,
          "it breaks off connections. Unless it is only starting, check whether its URL begins with http:// or https://.",
          STARTUP_TIME);
    return new JoinFailure(
        url,
        sentence(root.getMessage()) + " Check that Witan runs there, and can be reached.",
        ENDLESS);
  }

  /** For a URL that was tried as both kinds. */
  JoinFailure alsoAsClientUrl(Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    if (isAbsent(failure)) return absent(url, root);
    if (failure instanceof PeerUrlLookup.UnexpectedServerException)
      return lasting(url, sentence(failure.getMessage()));
    // A peer port hangs up on HTTP, which says no more than the peer's own failure does.
    Optional<String> tls = root instanceof SocketException ? Optional.empty() : Tls.fault(failure);
    if (tls.isEmpty()) return this;
    String both =
        "as a client URL, dialled with --cert-file and --trusted-ca-file: %s As a peer URL: %s"
            .formatted(sentence(tls.get()), why);
    return new JoinFailure(url, both, patience);
  }

  String text() {
    return url + ": " + why;
  }

  private static boolean isAbsent(Throwable failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof ConnectException
                    || cause instanceof UnknownHostException
                    // A Unix socket's file is missing. The JDK tells that by the message alone.

                    || String.valueOf(cause.getMessage()).contains("No such file"));
  }

  private static JoinFailure absent(URI url, Throwable root) {
    return new JoinFailure(
        url,
        root instanceof UnknownHostException || root instanceof UnresolvedAddressException
            ? "its name does not resolve."
            : "no connection could be made. Check that a member listens there.",
        ENDLESS);
  }

  private static String sentence(@Nullable String cause) {
    String text = String.valueOf(cause);
    return text.endsWith(".") ? text : text + ".";
  }
}
