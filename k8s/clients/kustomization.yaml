# Admits clients from other namespaces. Name those in network-policy.yaml, and apply this in Witan's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - network-policy.yaml
