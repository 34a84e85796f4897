apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: witan
spec:
  template:
    spec:
      containers:
        - name: witan
          env:
            - name: CLIENT_SCHEME
              value: https
            - name: WITAN_CERT_FILE
              value: /etc/witan/server/tls.crt
            - name: WITAN_KEY_FILE
              value: /etc/witan/server/tls.key
            - name: WITAN_TRUSTED_CA_FILE
              value: /etc/witan/server/ca.crt
            - name: WITAN_CLIENT_CERT_AUTH
              value: "true"
            # The discovery ports follow the peer port.
            - name: PEER_SCHEME
              value: https
            - name: WITAN_PEER_CERT_FILE
              value: /etc/witan/peer/tls.crt
            - name: WITAN_PEER_KEY_FILE
              value: /etc/witan/peer/tls.key
            - name: WITAN_PEER_TRUSTED_CA_FILE
              value: /etc/witan/peer/ca.crt
            # If one CA signs for both ports, this keeps a client from passing as a member.
            - name: WITAN_PEER_CERT_ALLOWED_CN
              value: witan-peer
          # Whole folders, because a file mounted by subPath is never renewed.
          volumeMounts:
            - name: server-tls
              mountPath: /etc/witan/server
              readOnly: true
            - name: peer-tls
              mountPath: /etc/witan/peer
              readOnly: true
      volumes:
        - name: server-tls
          secret:
            secretName: witan-server-tls
            defaultMode: 0440
        - name: peer-tls
          secret:
            secretName: witan-peer-tls
            defaultMode: 0440
