# Causes that stand in a definition, a deletion, an Addon, a BackupRepo or a Backup.
a definition is not installed:
  change: {Cluster/new: {spec: {componentSpecs: [{name: db, componentDef: vector}]}}}
  reason: DefinitionMissing
  says: [No ComponentDefinition matches vector, kubectl get addons]
a ClusterDefinition is not installed:
  change: {Cluster/new: {spec: {clusterDef: vector, componentSpecs: [{name: db}]}}}
  reason: DefinitionMissing
  says: [ClusterDefinition vector does not exist]
a topology does not exist:
  change: {Cluster/new: {spec: {clusterDef: sql, topology: ring, componentSpecs: [{name: db}]}}}
  reason: DefinitionMissing
  says: [no topology ring, It has replication]
KubeBlocks passes over a definition:
  change:
    ComponentDefinition/mine: {spec: {runtime: {containers: [{name: db}]}}}
    Cluster/new: {spec: {componentSpecs: [{name: db, componentDef: mine}]}}
  reason: DefinitionUnavailable
  says: [lacks the annotation kubeblocks.io/crd-api-version]
a ComponentVersion is Unavailable:
  change:
    ComponentVersion/sql: {status: {phase: Unavailable}}
    Cluster/new: {spec: {clusterDef: sql, componentSpecs: [{name: db}]}}
  reason: DefinitionUnavailable
  says: [ComponentVersion sql is Unavailable]
a manifest for the old API has lost its definition:
  change: {Cluster/new: {spec: {topology: replication, componentSpecs: [{name: db}]}}}
  reason: SpecRefused
  says: [no clusterDef, clusterDefinitionRef]
a Component has too many replicas:
  change: {Component/orders-db: {metadata: {generation: 2, managedFields: [{time: $THEN}]}, spec: {replicas: 9}}}
  reason: SpecRefused
  says: [allows from 1 to 5]
a Component keeps reporting an error:
  change:
    Component/orders-db: {metadata: {generation: 2}}
    Event/e:
      involvedObject: {kind: Component, namespace: shop, name: orders-db}
      reason: Warning
      message: the issuer shouldn't be nil when the TLS is enabled
  reason: SpecRefused
  says: [TLS is enabled]
a StorageClass does not exist:
  change:
    Pod/orders-db-1: &pending
      spec: {nodeName: null}
      status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
    PersistentVolumeClaim/data-orders-db-1: {metadata: {annotations: null}, spec: {storageClassName: typo, volumeName: null}, status: null}
  atOnce: true
  reason: StorageClassMissing
  says: [typo, The cluster has disk]
a StorageClass has put two volumes on one node:
  change:
    Node/n2: {status: {allocatable: {cpu: 8, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}}
    StorageClass/disk: {volumeBindingMode: Immediate}
    PersistentVolume/pv-1:
      spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}
    Pod/orders-db-1:
      <<: *pending
      spec:
        nodeName: null
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/instance: orders}}}
  atOnce: true
  reason: PodAntiAffinity
  says: [volumeBindingMode Immediate, WaitForFirstConsumer]
a policy forbids a deletion:
  change: {Cluster/orders: {metadata: {deletionTimestamp: $THEN}, spec: {terminationPolicy: DoNotTerminate}}}
  reason: DeletionBlocked
  says: [DoNotTerminate, volumes with all their data, "!kubectl patch"]
a deletion lacks its definition:
  change:
    Cluster/orders: &deleted {metadata: {deletionTimestamp: $THEN}, status: {phase: Deleting}}
    ClusterDefinition/sql: {status: {phase: Unavailable}}
  reason: DeletionBlocked
  says: [ClusterDefinition sql is Unavailable, Do not remove finalizers]
another controller holds a deletion:
  change: {Cluster/new: {metadata: {deletionTimestamp: $THEN, finalizers: [example.com/audit]}, spec: {componentSpecs: [{name: db}]}}}
  reason: DeletionBlocked
  says: [finalizer example.com/audit]
a pod holds a claim of a deleted Cluster:
  change:
    Cluster/orders: *deleted
    Component/orders-db: *deleted
    InstanceSet/orders-db: null
    Pod/orders-db-0: null
    Pod/orders-db-1: null
    PersistentVolumeClaim/data-orders-db-0: {metadata: {deletionTimestamp: $THEN}}
    Pod/shell:
      spec: {nodeName: n1, containers: [{name: sh}], volumes: [{persistentVolumeClaim: {claimName: data-orders-db-0}}]}
      status: {phase: Running}
  reason: DeletionBlocked
  says: [pod shell still mounts]
a Backup is not deleted:
  change:
    Backup/nightly: {metadata: {deletionTimestamp: $THEN}, status: {phase: Deleting}}
    Event/e: {involvedObject: {kind: Backup, namespace: shop, name: nightly}, reason: DeleteBackupFilesFailed}
  reason: DeletionBlocked
  says: [DeleteBackupFilesFailed]
an Addon has failed:
  change:
    Addon/queue:
      spec: {install: {enabled: true}}
      status:
        phase: Failed
        conditions:
        - type: InstallableChecked
          status: "False"
          reason: InstallationFailedLogs
          message: "Error: another operation (install/upgrade/rollback) is in progress"
  atOnce: true
  reason: AddonFailed
  says: [Addon queue, another operation, helm history]
a BackupRepo has failed:
  change:
    BackupRepo/bucket:
      metadata: {creationTimestamp: $THEN}
      status: {phase: Failed, conditions: [{type: ParametersChecked, status: "False", reason: CredentialSecretNotFound}]}
  reason: BackupRepoFailed
  says: [BackupRepo bucket, Create the Secret]
a restore has no base:
  change:
    Cluster/new:
      metadata: {annotations: {kubeblocks.io/restore-from-backup: '{"db": {"name": "log", "restoreTime": "2026-01-01T02:00:00Z"}}'}}
      spec: {componentSpecs: [{name: db, componentDef: sql-16}]}
      status: {phase: Creating}
  reason: BackupUnusable
  says: [has no base, "earliest time that has one is 2026-01-01T03:00:00Z"]
a restore has too few shards:
  change:
    Backup/nightly: {status: {targets: [{name: a}, {name: b}, {name: c}]}}
    Cluster/new:
      metadata: {annotations: {kubeblocks.io/restore-from-backup: '{"db": {"name": "nightly"}}'}}
      spec: {shardings: [{name: db, shards: 2, template: {componentDef: sql-16}}]}
  reason: BackupUnusable
  says: [holds 3 shards]
