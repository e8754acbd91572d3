apiVersion: v1
kind: Pod
metadata: {name: good, namespace: shop, labels: {owner: a, team: a}}
spec:
  containers:
    - {name: web, image: "registry.example/web:1", resources: {limits: {memory: 512Mi}}}
    - {name: log, image: "mirror.example/tools/log:2", resources: {limits: {memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: bad, namespace: shop}
spec:
  initContainers: [{name: setup, image: "registry.example/deep/setup:latest"}]
  containers:
    - {name: web, image: "web", resources: {limits: {memory: 1.5Gi}}}
    - {name: imageless}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {type: NodePort, selector: {app: web}}
---
apiVersion: v1
kind: Service
metadata: {name: twin, namespace: shop}
spec: {selector: {app: web}}
---
apiVersion: v1
kind: Service
metadata: {name: elsewhere, namespace: blog}
spec: {selector: {app: web}}
