# Backups of a cluster installed from k8s/tls. It needs the Secret witan-backup-tls, with tls.crt,
# tls.key and ca.crt: see docs/backup.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../backup
patches:
  - path: cronjob.yaml
