# What the API server makes of the fields of a type. An end-to-end test holds this to a real one.
#   defaults:   what a field is when it is not given. Those that depend on another are in defaults.rs.
#   noZero:     false or 0 counts as not given.
#   mayBeEmpty: the empty string is kept.

# Workloads
CronJob: {defaults: {spec: {}}}
CronJobSpec:
  defaults: {concurrencyPolicy: Allow, failedJobsHistoryLimit: 1, successfulJobsHistoryLimit: 3, suspend: false}
DaemonSetSpec: {defaults: {revisionHistoryLimit: 10, updateStrategy: {}}, noZero: [minReadySeconds]}
DaemonSetUpdateStrategy: {defaults: {type: RollingUpdate}}
DeploymentSpec:
  defaults: {progressDeadlineSeconds: 600, replicas: 1, revisionHistoryLimit: 10, strategy: {}}
  noZero: [minReadySeconds, paused]
DeploymentStrategy: {defaults: {type: RollingUpdate}}
JobTemplateSpec: {defaults: {metadata: {}, spec: {}}}
PodTemplateSpec: {defaults: {metadata: {}, spec: {}}}
ReplicaSetSpec: {defaults: {replicas: 1}, noZero: [minReadySeconds]}
ReplicationControllerSpec: {defaults: {replicas: 1}, noZero: [minReadySeconds]}
StatefulSetOrdinals: {defaults: {start: 0}}
StatefulSetPersistentVolumeClaimRetentionPolicy: {defaults: {whenDeleted: Retain, whenScaled: Retain}}
StatefulSetSpec:
  defaults:
    persistentVolumeClaimRetentionPolicy: {}
    podManagementPolicy: OrderedReady
    replicas: 1
    revisionHistoryLimit: 10
    serviceName: ""
    updateStrategy: {}
  noZero: [minReadySeconds]

# Pods
PodSpec:
  defaults:
    dnsPolicy: ClusterFirst
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
  noZero: [hostIPC, hostNetwork, hostPID]
  mayBeEmpty: [runtimeClassName]
Container: &container
  defaults: {resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}
  noZero: [stdin, stdinOnce, tty]
EphemeralContainer: *container
ContainerPort: {defaults: {protocol: TCP}, noZero: [hostPort]}
FileKeySelector: {defaults: {optional: false}}
GRPCAction: {defaults: {service: ""}}
HTTPGetAction: {defaults: {path: /, scheme: HTTP}}
HTTPHeader: {defaults: {value: ""}}
NodeSelector: {defaults: {nodeSelectorTerms: null}}
ObjectFieldSelector: {defaults: {apiVersion: v1}}
PodDNSConfigOption: {mayBeEmpty: [value]}
PreferredSchedulingTerm: {defaults: {preference: {}}}
Probe:
  defaults: {failureThreshold: 3, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1}
  noZero: [failureThreshold, initialDelaySeconds, periodSeconds, successThreshold, timeoutSeconds]
ResourceFieldSelector: {defaults: {divisor: "0"}}
SeccompProfile: {mayBeEmpty: [localhostProfile]}
SleepAction: {defaults: {seconds: 0}}
Sysctl: {defaults: {value: ""}}
VolumeMount: {noZero: [readOnly]}

# Volumes
AWSElasticBlockStoreVolumeSource: {noZero: [partition, readOnly]}
AzureDiskVolumeSource:
  defaults: {cachingMode: ReadWrite, fsType: ext4, kind: Shared, readOnly: false}
  mayBeEmpty: [fsType]
AzureFileVolumeSource: &mountable {noZero: [readOnly]}
CSIVolumeSource: {mayBeEmpty: [fsType]}
CephFSVolumeSource: *mountable
CinderVolumeSource: *mountable
ConfigMapVolumeSource: &files {defaults: {defaultMode: 420}}
DownwardAPIVolumeSource: *files
FCVolumeSource: *mountable
FlexVolumeSource: *mountable
GCEPersistentDiskVolumeSource: {noZero: [partition, readOnly]}
GlusterfsVolumeSource: *mountable
HostPathVolumeSource: {defaults: {type: ""}}
ISCSIVolumeSource:
  defaults: {iscsiInterface: default, lun: 0}
  noZero: [chapAuthDiscovery, chapAuthSession, readOnly]
NFSVolumeSource: *mountable
PersistentVolumeClaimTemplate: {defaults: {metadata: {}}}
PersistentVolumeClaimVolumeSource: *mountable
PortworxVolumeSource: *mountable
ProjectedVolumeSource: {defaults: {defaultMode: 420, sources: null}}
QuobyteVolumeSource: *mountable
RBDVolumeSource: {defaults: {keyring: /etc/ceph/keyring, pool: rbd, user: admin}, noZero: [readOnly]}
ScaleIOVolumeSource:
  defaults: {fsType: xfs, secretRef: null, storageMode: ThinProvisioned}
  noZero: [readOnly, sslEnabled]
SecretVolumeSource: *files
ServiceAccountTokenProjection: {defaults: {expirationSeconds: 3600}}
StorageOSVolumeSource: *mountable

# Other kinds
IngressServiceBackend: {defaults: {port: {}}}
Namespace: {defaults: {spec: {}}}
NetworkPolicy: {defaults: {spec: {}}}
NetworkPolicyPort: {defaults: {protocol: TCP}}
NetworkPolicySpec: {defaults: {podSelector: {}}}
ObjectMeta: {noZero: [generation]}
PersistentVolumeClaim: {defaults: {metadata: {}, status: {phase: Pending}}}
PersistentVolumeClaimSpec:
  defaults: {resources: {}, volumeMode: Filesystem}
  mayBeEmpty: [storageClassName, volumeAttributesClassName]
ResourceQuota: {defaults: {spec: {}}}
RoleRef: {defaults: {apiGroup: rbac.authorization.k8s.io}}
Secret: {defaults: {type: Opaque}}
Service: {defaults: {spec: {}}}
ServiceBackendPort: {noZero: [number]}
ServicePort: {defaults: {protocol: TCP}, noZero: [nodePort, targetPort]}
ServiceSpec:
  defaults: {sessionAffinity: None, type: ClusterIP}
  noZero: [healthCheckNodePort, publishNotReadyAddresses]
TypedLocalObjectReference: &reference {defaults: {apiGroup: null}, mayBeEmpty: [apiGroup]}
TypedObjectReference: *reference
