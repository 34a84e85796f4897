apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - services.yaml
  - statefulset.yaml
  - disruption-budget.yaml
  - network-policy.yaml
images:
  # Set newName to the image that you pushed: see docs/kubernetes.md.
  - name: witan
    newName: witan
    newTag: 0.1.0
