# For clients: the members that are ready.
apiVersion: v1
kind: Service
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
spec:
  selector:
    app.kubernetes.io/name: witan
  ports:
    - name: client
      port: 2379
      targetPort: client
---
# Gives each pod a name that outlasts its address.
apiVersion: v1
kind: Service
metadata:
  name: witan-peers
  labels:
    app.kubernetes.io/name: witan
spec:
  clusterIP: None
  # No member is ready until a majority can reach each other, and one that is leaving still votes.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: witan
  ports:
    - name: peer
      port: 2380
      targetPort: peer
