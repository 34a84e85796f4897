# Mutual TLS on the client, peer and discovery ports. It needs the Secrets witan-server-tls and
# witan-peer-tls, each with tls.crt, tls.key and ca.crt: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: statefulset.yaml
