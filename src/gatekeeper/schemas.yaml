# What Gatekeeper v3.23 accepts in the spec of each kind. The corpus suite compares this with its CRDs.
parts:
  - &string {type: string}
  - &strings {type: array, items: *string}
  - &any {x-kubernetes-preserve-unknown-fields: true}
  - &open {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &glob {type: string, pattern: '^\*?[-:a-z0-9]*\*?$'}
  - &globs {type: array, items: *glob}
  - &gvk {type: object, properties: {group: *string, version: *string, kind: *string}}
  - &gvks {type: array, items: *gvk}
  - &selector
    type: object
    properties:
      matchLabels: {type: object, additionalProperties: *string}
      matchExpressions:
        type: array
        items:
          type: object
          required: [key, operator]
          properties: {key: *string, operator: *string, values: *strings}
  - &match
    type: object
    properties:
      kinds: {type: array, items: {type: object, properties: {apiGroups: *strings, kinds: *strings}}}
      scope: *string
      name: *glob
      namespaces: *globs
      excludedNamespaces: *globs
      labelSelector: *selector
      namespaceSelector: *selector
      source: {type: string, enum: [All, Generated, Original]}
  - &applyTo
    type: array
    items:
      type: object
      properties:
        groups: *strings
        versions: *strings
        kinds: *strings
        operations: {type: array, items: {type: string, enum: [CREATE, UPDATE, "*"]}}
  - &pathTests
    type: array
    items:
      type: object
      properties: {subPath: *string, condition: {type: string, enum: [MustExist, MustNotExist]}}
  - &assign
    type: object
    properties:
      value: *any
      fromMetadata: {type: object, properties: {field: *string}}
      externalData:
        type: object
        required: [provider]
        properties:
          provider: *string
          default: *string
          dataSource: {type: string, enum: [ValueAtLocation, Username], default: ValueAtLocation}
          failurePolicy: {type: string, enum: [UseDefault, Ignore, Fail], default: Fail}

# Every constraint. Its template describes the parameters.
constraint:
  type: object
  properties:
    match: *match
    parameters: {nullable: true, x-kubernetes-preserve-unknown-fields: true}
    enforcementAction: {type: string, default: deny}
    scopedEnforcementActions:
      type: array
      items:
        type: object
        properties:
          action: *string
          enforcementPoints: {type: array, items: {type: object, properties: {name: *string}}}

kinds:
  ConstraintTemplate:
    versions: [v1, v1beta1, v1alpha1]
    spec:
      type: object
      properties:
        crd:
          type: object
          properties:
            spec:
              type: object
              properties:
                names: {type: object, properties: {kind: *string, shortNames: *strings}}
                # The defaults differ by version; `Template::dialect` knows them.
                validation:
                  type: object
                  default: {}
                  properties: {legacySchema: {type: boolean, default: false}, openAPIV3Schema: *open}
        targets:
          type: array
          items:
            type: object
            properties:
              target: *string
              rego: *string
              libs: *strings
              operations:
                type: array
                items: {type: string, enum: ["*", CREATE, DELETE, UPDATE, CONNECT]}
              code:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [engine]
                items:
                  type: object
                  required: [engine, source]
                  properties: {engine: *string, source: *any}
  Assign:
    versions: [v1, v1beta1, v1alpha1]
    spec:
      type: object
      properties:
        applyTo: *applyTo
        match: *match
        location: *string
        parameters: {type: object, properties: {assign: *assign, pathTests: *pathTests}}
  AssignMetadata:
    versions: [v1, v1beta1, v1alpha1]
    spec:
      type: object
      properties:
        match: *match
        location: *string
        parameters: {type: object, properties: {assign: *assign}}
  AssignImage:
    versions: [v1alpha1]
    spec:
      type: object
      properties:
        applyTo: *applyTo
        match: *match
        location: *string
        parameters:
          type: object
          properties: {assignDomain: *string, assignPath: *string, assignTag: *string, pathTests: *pathTests}
  ModifySet:
    versions: [v1, v1beta1, v1alpha1]
    spec:
      type: object
      properties:
        applyTo: *applyTo
        match: *match
        location: *string
        parameters:
          type: object
          properties:
            operation: {type: string, enum: [merge, prune], default: merge}
            values: *open
            pathTests: *pathTests
  ExpansionTemplate:
    versions: [v1beta1, v1alpha1]
    spec:
      type: object
      properties:
        applyTo:
          type: array
          items: {type: object, properties: {groups: *strings, versions: *strings, kinds: *strings}}
        templateSource: *string
        generatedGVK: *gvk
        enforcementAction: *string
  Config:
    versions: [v1alpha1]
    spec:
      type: object
      properties:
        match:
          type: array
          items: {type: object, properties: {excludedNamespaces: *globs, processes: *strings}}
        sync: {type: object, properties: {syncOnly: *gvks}}
        readiness: {type: object, properties: {statsEnabled: {type: boolean}}}
        validation:
          type: object
          properties:
            traces:
              type: array
              items: {type: object, properties: {user: *string, kind: *gvk, dump: *string}}
  SyncSet:
    versions: [v1alpha1]
    spec: {type: object, properties: {gvks: *gvks}}
  Provider:
    versions: [v1beta1, v1alpha1]
    spec: {type: object, properties: {url: *string, timeout: {type: integer}, caBundle: *string}}
  Connection:
    versions: [v1alpha1]
    spec: {type: object, required: [config, driver], properties: {driver: *string, config: *any}}

# The `source` of each engine. No CRD describes these: the controller decodes them, and skips what it does not know.
sources:
  Rego:
    type: object
    required: [rego]
    properties: {rego: *string, version: *string, libs: *strings}
  K8sNativeValidation:
    type: object
    properties:
      failurePolicy: {type: string, enum: [Fail, Ignore]}
      generateVAP: {type: boolean}
      variables: &named
        type: array
        items: {type: object, properties: {name: *string, expression: *string}}
      matchCondition: *named
      validations:
        type: array
        items: {type: object, properties: {expression: *string, message: *string, messageExpression: *string}}

# What the API server reads in any object's metadata.
metadata:
  type: object
  properties:
    name: *string
    namespace: {type: string, nullable: true}
    labels: {type: object, nullable: true, additionalProperties: {type: string, nullable: true}}
    annotations: {type: object, nullable: true, x-kubernetes-preserve-unknown-fields: true}
    finalizers: {type: array, nullable: true, items: *string}
    generateName: &unjudged {nullable: true, x-kubernetes-preserve-unknown-fields: true}
    creationTimestamp: *unjudged
    deletionGracePeriodSeconds: *unjudged
    deletionTimestamp: *unjudged
    generation: *unjudged
    managedFields: *unjudged
    ownerReferences: *unjudged
    resourceVersion: *unjudged
    selfLink: *unjudged
    uid: *unjudged
