apiVersion: batch/v1
kind: CronJob
metadata:
  name: witan-backup
  labels:
    app.kubernetes.io/name: witan-backup
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A job that hangs would hold back all later ones.
      activeDeadlineSeconds: 1800
      template:
        metadata:
          # The NetworkPolicy admits this label. With the members', discovery would wait for this pod.
          labels:
            app.kubernetes.io/name: witan-backup
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: witan
              image: witan
              args:
                - snapshot
                - save
                - /backups
                - --keep=24
                # The Service finds pods of any ordinal, but leads nowhere while the quorum is lost.
                # Then only the pods that are named here can be saved from.
                - --endpoints=witan-0.$(PEERS):2379,witan-1.$(PEERS):2379,witan-2.$(PEERS):2379,witan.$(POD_NAMESPACE).svc:2379
              env:
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: PEERS
                  value: witan-peers.$(POD_NAMESPACE).svc
              envFrom:
                # With auth on and no TLS, it holds ETCDCTL_USER.
                - secretRef:
                    name: witan-backup
                    optional: true
              resources:
                requests:
                  cpu: 100m
                  memory: 384Mi
                limits:
                  memory: 384Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: backups
                  mountPath: /backups
                - name: tmp
                  mountPath: /tmp
          volumes:
            - name: backups
              persistentVolumeClaim:
                claimName: witan-backups
            - name: tmp
              emptyDir: {}
