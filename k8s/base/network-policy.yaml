apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: witan
  policyTypes: [Ingress]
  ingress:
    # Without TLS, whoever reaches these ports is a member.
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: witan
      ports:
        - port: 2380
        - port: 7627
        - port: 17356
    # Without auth, whoever reaches this port may read and write everything. A podSelector alone
    # matches only in this namespace: k8s/clients admits others.
    - from:
        - podSelector:
            matchLabels:
              witan-client: "true"
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values: [witan, witan-backup]
      ports:
        - port: 2379
    # Prometheus and the probes, from anywhere. This port serves no keys, and takes no writes.
    - ports:
        - port: 2381
