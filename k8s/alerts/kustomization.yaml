# For the Prometheus Operator. The base leaves these out, since their CRDs may not be installed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - pod-monitor.yaml
  - rules.yaml
labels:
  # Add the labels by which your Prometheus selects its monitors and rules.
  - pairs:
      app.kubernetes.io/name: witan
