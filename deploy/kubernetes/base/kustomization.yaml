apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, serve.yaml, notify.yaml]
patches:
  - path: pod.yaml
    target: {kind: Deployment|StatefulSet}
labels:
  - pairs: {app.kubernetes.io/name: spiralwatch}
    includeSelectors: true

# Set the image and the addresses to your own.
images:
  - {name: spiralwatch, newName: spiralwatch, newTag: "0.1.0"}
configMapGenerator:
  - name: spiralwatch
    literals:
      - SPIRALWATCH_BROKER=kafka:9092
      - SPIRALWATCH_ALERTMANAGER=http://alertmanager:9093
      - SPIRALWATCH_CONSOLE_URL=http://127.0.0.1:8700
      - SPIRALWATCH_COST_LABELS=team
