# Restores a backup into the first pod's volume: see docs/backup.md.
# claim.yaml is left out, so that deleting this kustomization cannot delete the data.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - job.yaml
components:
  - ../image
