# Each replica keeps the history in a database of its own, which outlives the pod and the topics' retention.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spiralwatch-serve
spec:
  replicas: 2
  serviceName: spiralwatch-serve
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/component: serve
    spec:
      securityContext:
        fsGroup: 10001
      containers:
        - name: spiralwatch
          args: [serve]
          env:
            - {name: SPIRALWATCH_HOST, value: 0.0.0.0}
            - {name: SPIRALWATCH_DB, value: /var/lib/spiralwatch/serve.db}
            - {name: TMPDIR, value: /var/tmp}
            - name: SPIRALWATCH_AGENT_TOKENS
              valueFrom:
                secretKeyRef: {name: spiralwatch-tokens, key: SPIRALWATCH_AGENT_TOKENS}
            - name: SPIRALWATCH_OPERATOR_TOKENS
              valueFrom:
                secretKeyRef: {name: spiralwatch-tokens, key: SPIRALWATCH_OPERATOR_TOKENS}
          ports:
            - {name: http, containerPort: 8700}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: history, mountPath: /var/lib/spiralwatch}
            - {name: uploads, mountPath: /var/tmp}
      volumes:
        - name: uploads
          emptyDir: {sizeLimit: 6Gi}
  volumeClaimTemplates:
    - metadata:
        name: history
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: spiralwatch-serve
spec:
  selector:
    app.kubernetes.io/component: serve
  ports:
    - {name: http, port: 8700}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spiralwatch-serve
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
