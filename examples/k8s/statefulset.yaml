apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: witan
spec:
  template:
    spec:
      containers:
        - name: witan
          image: box-office
          # An embedded member takes no flags: pod.conf makes its settings from the variables.
          args: null
          env:
            - name: JDK_JAVA_OPTIONS
              value: -Xmx512m -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError -Dconfig.resource=pod.conf
            - name: WITAN_QUOTA_BACKEND_BYTES
              value: 64MiB
            - name: LISTEN_HOST
              value: 0.0.0.0
            - name: DATA_DIR
              value: /var/lib/witan/data
            - name: ACCOUNT_DIR
              value: /var/run/secrets/kubernetes.io/serviceaccount
          ports:
            - name: http
              containerPort: 8080
