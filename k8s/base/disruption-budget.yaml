apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: witan
