# A pod through which kubectl cp reaches the backups: see docs/backup.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - pod.yaml
components:
  - ../image
