apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      creationTimestamp: null
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web:1.4
          resources:
            requests: {cpu: 0.5, memory: 2048Mi}
            limits:
              cpu: 1 # one core is enough
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  clusterIP: null
  selector: {app: web}
  ports:
    - port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
spec:
  parentRefs:
    - name: public
  rules:
    - backendRefs:
        - name: web
          port: 80
