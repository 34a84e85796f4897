# As the StatefulSet would make it. Keep its size and class the same.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-witan-0
  labels:
    app.kubernetes.io/name: witan
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 16Gi
