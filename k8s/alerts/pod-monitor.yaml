apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: witan
spec:
  # Gives job="witan", by which the rules tell Witan's series from etcd's.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: witan
  podMetricsEndpoints:
    - port: metrics
