apiVersion: batch/v1
kind: Job
metadata:
  name: witan-restore
  labels:
    app.kubernetes.io/name: witan-backup
spec:
  backoffLimit: 0
  template:
    metadata:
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
            - restore
            # The newest backup. For another, name its file, such as /backups/etcd.db.
            - /backups
            - --data-dir=/var/lib/witan/data
          env:
            # Values stream through, but a snapshot of etcd may need a member's heap for its keys.
            - name: JDK_JAVA_OPTIONS
              value: -Xmx512m
          resources:
            requests:
              cpu: 100m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: backups
              mountPath: /backups
            - name: data
              mountPath: /var/lib/witan
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: backups
          persistentVolumeClaim:
            claimName: witan-backups
        - name: data
          persistentVolumeClaim:
            claimName: data-witan-0
        - name: tmp
          emptyDir: {}
