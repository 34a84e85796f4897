apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: witan-backups
  labels:
    app.kubernetes.io/name: witan-backup
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      # The 24 that are kept and the next, each as large as the quota.
      storage: 50Gi
