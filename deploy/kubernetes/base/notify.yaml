apiVersion: apps/v1
kind: Deployment
metadata:
  name: spiralwatch-notify
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/component: notify
  template:
    metadata:
      labels:
        app.kubernetes.io/component: notify
    spec:
      containers:
        - name: spiralwatch
          args: [notify]
          ports:
            - {name: http, containerPort: 9464}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 512Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: spiralwatch-notify
spec:
  # For Prometheus, which scrapes every pod, ready or not.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: notify
  ports:
    - {name: http, port: 9464}
