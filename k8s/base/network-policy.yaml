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
    # Clients and metrics, from anywhere.
    - ports:
        - port: 2379
        - port: 2381
