apiVersion: batch/v1
kind: CronJob
metadata:
  name: witan-backup
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: witan
              env:
                - name: ETCDCTL_CACERT
                  value: /etc/witan/client/ca.crt
                - name: ETCDCTL_CERT
                  value: /etc/witan/client/tls.crt
                - name: ETCDCTL_KEY
                  value: /etc/witan/client/tls.key
              volumeMounts:
                - name: client-tls
                  mountPath: /etc/witan/client
                  readOnly: true
          volumes:
            - name: client-tls
              secret:
                secretName: witan-backup-tls
                defaultMode: 0440
