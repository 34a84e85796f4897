package dev.witan.bootstrap.kubernetes;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import dev.witan.bootstrap.Causes;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import javax.net.ssl.SSLException;

/** Why a call to the Kubernetes API failed. The message is a clause for the cause, and a remedy. */
public final class KubernetesException extends Exception {
  private static final long serialVersionUID = 1L;

  KubernetesException(String cause, String remedy) {
    super(cause + ". " + remedy);
  }

  @Override
  public String getMessage() {
    return requireNonNull(super.getMessage());
  }

  static KubernetesException ofAccount(String cause) {
    return new KubernetesException(
        cause, "Mount the service account there, or set --kubernetes-account-dir.");
  }

  public static KubernetesException notAnApiServer(String cause) {
    return new KubernetesException(
        cause,
        "Check that KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT name the API server.");
  }

  static KubernetesException ofStatus(int status, String right) {
    String cause = "HTTP " + status;
    // The selector is the only part of a request that the owner writes.
    if (status == 400) return new KubernetesException(cause, "Mend --discovery-selector.");
    if (status == 401)
      return new KubernetesException(
          cause, "The API server refuses the token. Mount a current one.");
    if (status == 403)
      return new KubernetesException(
          cause + " Forbidden", "Let the service account %s.".formatted(right));
    return status == 429 || status >= 500
        ? new KubernetesException(cause, "The API server is overloaded or failing. See its log.")
        : notAnApiServer(cause);
  }

  /** For a call that got no answer. Most failures of TLS are not the CA's. */
  public static KubernetesException ofConnection(Throwable failure) {
    String cause = Causes.of(failure);
    Throwable root = Throwables.getRootCause(failure);
    if (root instanceof CertificateExpiredException
        || root instanceof CertificateNotYetValidException)
      return new KubernetesException(
          "the API server's certificate is not valid now (%s)".formatted(cause),
          "Check this node's clock, or renew the certificate.");
    if (Throwables.getCausalChain(failure).stream().anyMatch(KubernetesException::isDistrust))
      return new KubernetesException(
          cause, "Check that ca.crt in --kubernetes-account-dir vouches for the API server.");
    if (root instanceof CertificateException)
      return new KubernetesException(
          cause, "The API server's certificate must name KUBERNETES_SERVICE_HOST.");
    if (root instanceof SSLException)
      return new KubernetesException(
          "the TLS handshake failed (%s)".formatted(cause),
          "Check that KUBERNETES_SERVICE_PORT serves TLS, with a version and a cipher suite that this JVM allows.");
    return new KubernetesException(
        cause, "Check that the API server is up, and that this pod may reach it.");
  }

  private static boolean isDistrust(Throwable cause) {
    return cause instanceof CertPathBuilderException || cause instanceof CertPathValidatorException;
  }
}
