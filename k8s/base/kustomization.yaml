apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - services.yaml
  - statefulset.yaml
  - disruption-budget.yaml
  - network-policy.yaml
components:
  - ../image
