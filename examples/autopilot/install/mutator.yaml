apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata:
  name: label-the-team
spec:
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod, PersistentVolume]
  location: metadata.labels.team
  parameters:
    assign:
      value: platform
