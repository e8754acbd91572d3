# What the admission plugins read. `plain` has nothing but its default account.
{apiVersion: v1, kind: Namespace, metadata: {name: plain}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: plain}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: plain}, imagePullSecrets: [{name: pull}]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: limited}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, namespace: limited}, automountServiceAccountToken: false}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: limited}
spec: {limits: [{type: Container, default: {cpu: 8000m}, defaultRequest: {memory: 1024Ki}, max: {memory: 64Gi}}]}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: 5, preemptionPolicy: Never}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 250m}}
scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: a, operator: Exists}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: example.com/fast
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
spec: {controller: example.com/edge}
