# The resources are one folder down, because an overlay such as tls cannot build on its own parent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
