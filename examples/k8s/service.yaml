apiVersion: v1
kind: Service
metadata:
  name: box-office
spec:
  selector:
    app.kubernetes.io/name: witan
  ports:
    - name: http
      port: 8080
      targetPort: http
---
# Policies add up: this opens the box office to anyone, and the base's still guards the store.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: box-office
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: witan
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 8080
