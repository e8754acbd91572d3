# What the generated objects are made of. A key that ends in ? is left out half of the time,
# {or: [...]} is one of its items, and {all: [...]} merges them.
parts:
  - &flag {or: [true, false, null]}
  - &small {or: [0, 1, 3]}
  - &labels {app: web, "tier?": {or: [gold, ""]}}
  - &cpu {or: [1, 0.5, 1.5, 1000m, 2000m, "0.75", 1e0, 500.4m, 1500000u]}
  - &memory {or: [1Gi, 1024Mi, 1.5Gi, 0.5Gi, 1000M, 1e9, 1073741824, 2048000Ki]}
  - &resources
    or:
      - {}
      - {limits: {}, requests: null}
      - {limits: {"cpu?": *cpu, "memory?": *memory, "ephemeral-storage?": *memory}}
      - {limits: {cpu: *cpu, memory: *memory}}
      - {limits: {cpu: 4, memory: 4Gi}, requests: {"cpu?": {or: [0, 4000m, 0.1]}, "memory?": *memory}}
      - {requests: {"cpu?": *cpu, "memory?": *memory}}
  - &handler
    or:
      - {httpGet: {port: 80, "path?": {or: ["", /ok]}, "httpHeaders?": [{name: a, value: ""}]}}
      - {exec: {command: [ok]}}
      - {tcpSocket: {port: web, "host?": ""}}
  - &probe
    all:
      - {or: [*handler, {grpc: {port: 80}}]}
      - {"initialDelaySeconds?": *small, "timeoutSeconds?": *small, "periodSeconds?": *small, "failureThreshold?": *small}
  - &container
    image:
      or: [web, "web:1", "web:latest", "host:5000/web", "Host/a/web", Web, "a__b", "web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"]
    imagePullPolicy?: {or: [Never, ""]}
    args?: {or: [[], [a, ""]]}
    stdin?: *flag
    tty?: *flag
    workingDir?: ""
    unknown?: 1
    resources?: *resources
    env?:
      - {name: A, "value?": {or: ["", a]}}
      - {name: B, valueFrom: {or: [{fieldRef: {fieldPath: metadata.name}}, {resourceFieldRef: {resource: limits.cpu, "divisor?": 1}}, {secretKeyRef: {name: s, key: k, "optional?": *flag}}]}}
    envFrom?: [{configMapRef: {name: c}, "prefix?": ""}]
    securityContext?: {"privileged?": false, "runAsUser?": *small, "readOnlyRootFilesystem?": *flag, "capabilities?": {"add?": [], "drop?": [ALL]}, "hostPID?": true}
    volumeMounts?: [{name: v, mountPath: {or: [/data, /var/run/secrets/kubernetes.io/serviceaccount]}, "readOnly?": *flag, "subPath?": ""}]
  - &term {topologyKey: zone, labelSelector: {"matchLabels?": {a: b}}, "matchLabelKeys?": [tier], "mismatchLabelKeys?": [app]}
  - &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: *memory}}, "storageClassName?": {or: ["", slow]}, "dataSource?": {kind: PersistentVolumeClaim, name: other}}
  - &volume
    or:
      - {}
      - {emptyDir: {"sizeLimit?": *memory, "medium?": ""}}
      - {hostPath: {path: /a, "type?": Directory}}
      - {secret: {secretName: s, "defaultMode?": 0}}
      - {configMap: {name: c, "optional?": *flag}}
      - {downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
      - {projected: {"sources?": [{serviceAccountToken: {path: t}}]}}
      - {persistentVolumeClaim: {claimName: c, "readOnly?": *flag}}
      - {ephemeral: {volumeClaimTemplate: {spec: *claim}}}
      - {nfs: {server: s, path: /, "readOnly?": *flag}}
      - {csi: {driver: a.example.com, "readOnly?": *flag, "fsType?": ""}}
      - {iscsi: {targetPortal: "a:1", iqn: "iqn.2001-04.com.example:a", "readOnly?": *flag}}
      - {rbd: {monitors: [a], image: i}}
      - {azureDisk: {diskName: d, diskURI: "https://a/b.vhd"}}
      - {flexVolume: {driver: a/b, "readOnly?": *flag}}
      - {gcePersistentDisk: {pdName: p, "partition?": *small}}
  - &spec
    containers:
      - all:
          - *container
          - name: a
            ports?: [{containerPort: 80, "hostPort?": {or: [0, 80]}, "protocol?": UDP}]
            livenessProbe?: *probe
            readinessProbe?: *probe
            lifecycle?: {preStop: *handler}
      - {all: [*container, {name: b}]}
    initContainers?: [{all: [*container, {name: i, "restartPolicy?": Always}]}, {all: [*container, {name: j}]}]
    volumes: [{all: [*volume, {name: v}]}, {all: [*volume, {name: {or: [w, w, w, kube-api-access-own]}}]}]
    hostNetwork?: *flag
    hostPID?: *flag
    hostIPC?: *flag
    enableServiceLinks?: *flag
    automountServiceAccountToken?: *flag
    serviceAccountName?: {or: [app, ""]}
    serviceAccount?: app
    imagePullSecrets?: {or: [[], [{name: own}]]}
    terminationGracePeriodSeconds?: *small
    priorityClassName?: {or: [low, system-node-critical, ""]}
    runtimeClassName?: sandbox
    nodeSelector?: {or: [{}, {a: b}]}
    securityContext?: {"runAsNonRoot?": *flag, "fsGroup?": *small, "sysctls?": [], "appArmorProfile?": {type: RuntimeDefault}}
    dnsConfig?: {options: [{name: a, "value?": ""}]}
    tolerations?: [{or: [{operator: Exists}, {key: a, value: b, "operator?": Equal}, {key: node.kubernetes.io/not-ready, operator: Exists, effect: {or: [NoExecute, NoSchedule]}}]}]
    affinity?: {podAntiAffinity: {"requiredDuringSchedulingIgnoredDuringExecution?": [*term], "preferredDuringSchedulingIgnoredDuringExecution?": [{weight: 1, podAffinityTerm: *term}]}}
    topologySpreadConstraints?: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, "matchLabelKeys?": [tier]}]
  - &metadata {namespace: {or: [plain, limited]}, "labels?": {or: [{}, *labels]}, "annotations?": {or: [{}, {a: null}]}, "creationTimestamp?": null}
  - &template {metadata: {labels: *labels, "creationTimestamp?": null}, spec: *spec}
  - &controller {selector: {matchLabels: {app: web}}, template: *template, "minReadySeconds?": *small}
  - &job
    parallelism?: *small
    completions?: 3
    backoffLimit?: *small
    suspend?: *flag
    podFailurePolicy?: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
    template: {"metadata?": {labels: *labels}, spec: {all: [*spec, {restartPolicy: Never}]}}
  - &ports [{name: a, port: 80, "targetPort?": {or: [0, web, 8080]}}, {name: b, port: 53, "protocol?": UDP}]
  - &affine {or: [{}, {sessionAffinity: ClientIP}, {sessionAffinityConfig: {clientIP: {}}}]}
  - &subjects [{kind: User, name: a}, {kind: ServiceAccount, name: a, namespace: plain, "apiGroup?": ""}]

objects:
  - &pod {apiVersion: v1, kind: Pod, metadata: *metadata, spec: *spec, "status?": {phase: Running}}
  - *pod
  - *pod
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: plain
      annotations: {container.apparmor.security.beta.kubernetes.io/a: runtime/default, "container.apparmor.security.beta.kubernetes.io/b?": {or: [localhost/p, unconfined]}}
    spec: {all: [*spec, {"schedulingGates?": [{name: a}], "resources?": {limits: {"cpu?": 32, "memory?": 32Gi}}}]}
  # The test has a mutator for each step of this patch.
  - apiVersion: v1
    kind: Pod
    metadata:
      namespace: {or: [plain, limited]}
      labels: {mutated: "yes"}
      annotations:
        patch: >-
          [{"op": "add", "path": "/spec/containers/-", "value": {"name": "side", "image": "side", "resources": {"limits": {"cpu": "1000m"}}}},
          {"op": "add", "path": "/spec/hostIPC", "value": false}]
    spec: *spec
  - {apiVersion: v1, kind: PodTemplate, metadata: *metadata, template: *template}
  - {apiVersion: v1, kind: ReplicationController, metadata: *metadata, spec: {template: *template, "replicas?": *small}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: *metadata, spec: {all: [*controller, {"replicas?": *small}]}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: *metadata
    spec: {all: [*controller, {"replicas?": *small, "paused?": *flag, "strategy?": {or: [{}, {type: Recreate}, {rollingUpdate: {maxSurge: 0}}]}}]}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: *metadata
    spec: {all: [*controller, {"updateStrategy?": {or: [{type: OnDelete}, {rollingUpdate: {maxUnavailable: 10%}}]}}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: *metadata
    spec:
      all:
        - *controller
        - serviceName?: web
          ordinals?: {}
          updateStrategy?: {or: [{type: OnDelete}, {type: RollingUpdate}, {rollingUpdate: {}}]}
          persistentVolumeClaimRetentionPolicy?: {whenScaled: Delete}
          volumeClaimTemplates?: [{metadata: {name: data}, spec: *claim}]
  - {apiVersion: batch/v1, kind: Job, metadata: *metadata, spec: *job}
  - {apiVersion: batch/v1, kind: CronJob, metadata: *metadata, spec: {schedule: "@daily", "suspend?": *flag, jobTemplate: {spec: *job}}}
  - apiVersion: v1
    kind: Service
    metadata: *metadata
    spec:
      all:
        - {ports: *ports, "selector?": {app: web}, "publishNotReadyAddresses?": *flag}
        - *affine
        - or:
            - {"clusterIP?": {or: ["", None]}}
            - {clusterIP: None, "ipFamilyPolicy?": {or: [SingleStack, PreferDualStack]}}
            - {externalIPs: [192.0.2.1]}
            - {type: NodePort, "externalTrafficPolicy?": Local}
            - {type: LoadBalancer, "externalTrafficPolicy?": Local, "allocateLoadBalancerNodePorts?": *flag}
            - {type: ExternalName, externalName: example.com}
  - {apiVersion: v1, kind: Namespace, metadata: {"labels?": *labels}, "spec?": {finalizers: [example.com/a]}}
  - or:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: *metadata, spec: *claim}
      - {apiVersion: v1, kind: LimitRange, metadata: {namespace: default}, spec: {limits: [{type: Container, "max?": {cpu: *cpu}, "min?": {memory: *memory}}]}}
      - {apiVersion: v1, kind: ResourceQuota, metadata: *metadata, spec: {hard: {cpu: *cpu}}}
  - or:
      - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *metadata, spec: {"ingress?": [{}], "egress?": {or: [[], [{ports: [{port: 53}]}]]}}}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: *metadata, spec: {"ingressClassName?": own, "tls?": [], rules: [{"host?": "", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: *metadata, roleRef: {kind: Role, name: a}, subjects: *subjects}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {}, roleRef: {kind: ClusterRole, name: a}, subjects: *subjects}
