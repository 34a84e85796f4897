apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: witan-clients
  labels:
    app.kubernetes.io/name: witan
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: witan
  policyTypes: [Ingress]
  ingress:
    - from:
        # By name, since a label on a namespace would admit it to every Witan in the cluster.
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                # Put your clients' namespaces here.
                values: [my-app]
          podSelector:
            matchLabels:
              witan-client: "true"
      ports:
        - port: 2379
