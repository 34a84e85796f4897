# Hourly backups onto a volume of their own: see docs/backup.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - claim.yaml
  - cronjob.yaml
components:
  - ../image
