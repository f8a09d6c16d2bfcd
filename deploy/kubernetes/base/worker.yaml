apiVersion: apps/v1
kind: Deployment
metadata:
  name: spiralwatch-worker
spec:
  replicas: 2
  # One at a time, so that each rebalance ends before the next begins.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        - name: spiralwatch
          args: [worker]
          ports:
            - {name: http, containerPort: 9464}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: spiralwatch-worker
spec:
  # For Prometheus, which scrapes every pod, ready or not.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: worker
  ports:
    - {name: http, port: 9464}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spiralwatch-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
