apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: witan
  labels:
    app.kubernetes.io/name: witan
spec:
  replicas: 3
  serviceName: witan-peers
  # One at a time, the first pod would wait for the others, and they for it to be ready.
  podManagementPolicy: Parallel
  # A cluster that is scaled to 0 lives on in its volumes.
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  selector:
    matchLabels:
      app.kubernetes.io/name: witan
  template:
    metadata:
      labels:
        app.kubernetes.io/name: witan
    spec:
      serviceAccountName: witan
      # The Service would otherwise put WITAN_PORT and the like among the settings.
      enableServiceLinks: false
      # A pod that is scaled away votes until it is removed, and removals take turns.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise every mount opens the member's private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # Both are preferences, so that three pods also start on one node.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: witan
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: witan
      containers:
        - name: witan
          image: witan
          # What refers to a variable is a flag: a patch may reorder env, where a variable sees only
          # those before it. The other settings are variables, which a patch can replace by name.
          args:
            - server
            - --name=$(POD_NAME)
            - --initial-cluster-token=witan.$(POD_NAMESPACE)
            - --listen-client-urls=$(CLIENT_SCHEME)://0.0.0.0:2379
            - --advertise-client-urls=$(CLIENT_SCHEME)://$(POD_NAME).witan-peers.$(POD_NAMESPACE).svc:2379
            - --listen-peer-urls=$(PEER_SCHEME)://0.0.0.0:2380
            - --initial-advertise-peer-urls=$(PEER_SCHEME)://$(POD_NAME).witan-peers.$(POD_NAMESPACE).svc:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --discovery=kubernetes-api
            - --discovery-address=$(POD_IP)
            - --kubernetes-account-dir=/var/run/secrets/kubernetes.io/serviceaccount
            - --data-dir=/var/lib/witan/data
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: CLIENT_SCHEME
              value: http
            - name: PEER_SCHEME
              value: http
            - name: WITAN_FOUNDERS
              value: "3"
            # The volume grows with the quota, and the memory with the heap: see docs/kubernetes.md.
            - name: WITAN_QUOTA_BACKEND_BYTES
              value: 2GiB
            # In a pod this small the JVM would choose a collector that pauses for the whole heap.
            - name: JDK_JAVA_OPTIONS
              value: -Xmx512m -XX:+UseG1GC
            # With glibc's many arenas, the memory that RocksDB has freed creeps up to the pod's limit.
            - name: MALLOC_ARENA_MAX
              value: "2"
          envFrom:
            # Exists only while a lost quorum is being recovered.
            - configMapRef:
                name: witan-recovery
                optional: true
          ports:
            - name: client
              containerPort: 2379
            - name: peer
              containerPort: 2380
            - name: metrics
              containerPort: 2381
            - name: witan-contact
              containerPort: 7627
            - name: witan-cluster
              containerPort: 17356
          # Ten minutes, to load a large store from a slow volume.
          startupProbe:
            httpGet:
              path: /livez
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          # The port closes for a moment when a waiting pod becomes a member.
          livenessProbe:
            httpGet:
              path: /livez
              port: metrics
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          # No limit on CPU: a throttled leader misses its heartbeats.
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # JNI libraries are unpacked in these and loaded, so at most one may be noexec.
          volumeMounts:
            - name: data
              mountPath: /var/lib/witan
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 16Gi
