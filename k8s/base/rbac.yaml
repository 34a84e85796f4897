apiVersion: v1
kind: ServiceAccount
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
rules:
  # To find the other pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # To tell a scale-down from a restart.
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [witan]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: witan
subjects:
  # With no namespace, it is the account in the binding's own.
  - kind: ServiceAccount
    name: witan
