# What `berth check -f` says of manifests.
a sound Cluster:
  submit:
    kind: Cluster
    spec: &sound
      clusterDef: sql
      componentSpecs: [&db {name: db, serviceVersion: 16.4.0, volumeClaimTemplates: [{name: data, spec: {storageClassName: disk}}]}]
  ending: EndsWell
  says: [has not looked at, "!goes with its pods"]
no volumes:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [{name: db}]}}
  ending: EndsWell
  says: [its data goes with its pods]
a volume of another name:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [{name: db, volumeClaimTemplates: [{name: x, spec: {storageClassName: disk}}]}]}}
  ending: EndsWell
  says: [its data goes with its pods]
an unknown version:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [{<<: *db, serviceVersion: 16.3.0}]}}
  ending: Sticks
  says: [16.3.0, 16.9.0 and 16.4.0]
a version of two numbers:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [{<<: *db, serviceVersion: "16.4"}]}}
  ending: Sticks
  says: [not three numbers]
versions that are out of view:
  change: {ComponentVersion/sql: null}
  submit: {kind: Cluster, spec: *sound}
  ending: EndsWell
  says: [has not checked that the serviceVersion 16.4.0]
an Unavailable ClusterDefinition:
  change: {ClusterDefinition/sql: {status: {phase: Unavailable}}}
  submit: {kind: Cluster, spec: *sound}
  ending: Sticks
  says: [ClusterDefinition sql is Unavailable]
a definition of the old API:
  change: {ComponentDefinition/sql-16: {metadata: {annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1alpha1}}}}
  submit: {kind: Cluster, spec: *sound}
  ending: CannotTell
  says: [crd-api-version]
a manifest of the old API:
  submit: {apiVersion: apps.kubeblocks.io/v1alpha1, kind: Cluster, spec: {clusterDefinitionRef: sql, componentSpecs: [*db]}}
  ending: Sticks
  says: [drops its clusterDefinitionRef]
a manifest of the new API on an old release:
  change: {ComponentDefinition/sql-16: {apiVersion: apps.kubeblocks.io/v1alpha1}}
  submit: {kind: Cluster, spec: *sound}
  ending: Fails
  says: [serves only v1alpha1]
a preference, on an old release:
  change: &old
    ComponentDefinition/sql-16: {apiVersion: apps.kubeblocks.io/v1alpha1}
    ClusterDefinition/sql: {apiVersion: apps.kubeblocks.io/v1alpha1, spec: {componentDefs: [{name: main, podSpec: {containers: [{name: db}]}}]}}
  submit:
    apiVersion: apps.kubeblocks.io/v1alpha1
    kind: Cluster
    spec:
      clusterDefinitionRef: sql
      affinity: {podAntiAffinity: Preferred, topologyKeys: [kubernetes.io/hostname], nodeLabels: {}, tenancy: SharedNode}
      tolerations: []
      componentSpecs: [&inline {<<: *db, serviceVersion: null, componentDefRef: main}]
  ending: EndsWell
a requirement, on an old release:
  change: *old
  submit:
    apiVersion: apps.kubeblocks.io/v1alpha1
    kind: Cluster
    spec: {clusterDefinitionRef: sql, affinity: {podAntiAffinity: Required, topologyKeys: [zone]}, componentSpecs: [*inline]}
  ending: CannotTell
only some components with a definition:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [*db, {name: proxy, componentDef: sql-16}]}}
  ending: Fails
  says: [Give one to all of them]
a request above its limit:
  submit: {kind: Cluster, spec: {clusterDef: sql, componentSpecs: [{<<: *db, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]}}
  ending: Sticks
  says: [more cpu than its limit]
another topology for a Cluster that exists:
  submit: {kind: Cluster, metadata: {name: orders}, spec: {clusterDef: sql, topology: ring, componentSpecs: [{<<: *db, replicas: 2}]}}
  ending: Fails
  says: [cannot be changed to ring]
a point in time:
  submit:
    kind: Cluster
    metadata: {annotations: {kubeblocks.io/restore-from-backup: '{"db": {"name": "log", "restoreTime": "2026-01-01T04:00:00Z"}}'}}
    spec: *sound
  ending: EndsWell
  says: [on top of Backup nightly]
a point in time after the archive:
  submit: {kind: OpsRequest, spec: {type: Restore, clusterName: copy, restore: {backupName: log, restorePointInTime: "2026-01-01T07:00:00Z"}}}
  ending: Fails
  says: [out of the range]
a point in time before any full Backup:
  submit: {kind: OpsRequest, spec: {type: Restore, clusterName: copy, restore: {backupName: log, restorePointInTime: "2026-01-01T02:00:00Z"}}}
  ending: Fails
  says: [has no base]
no point in time:
  submit: {kind: OpsRequest, spec: {type: Restore, clusterName: copy, restore: {backupName: log}}}
  ending: Fails
  says: [names no point in time]
a point in time of a full Backup:
  submit: {kind: OpsRequest, spec: {type: Restore, clusterName: copy, restore: {backupName: nightly, restorePointInTime: "2026-01-01T02:00:00Z"}}}
  ending: CannotTell
  says: [ignores the point in time]
a restore that would get the newest version:
  submit:
    kind: Cluster
    metadata: &restoring {annotations: {kubeblocks.io/restore-from-backup: '{"db": {"name": "nightly"}}'}}
    spec: {clusterDef: sql, componentSpecs: [{<<: *db, serviceVersion: null}]}
  ending: CannotTell
  says: [would run 17.1.0, Give it the serviceVersion 16.4.0]
a restore into another engine:
  change: {ComponentDefinition/cache: {spec: {serviceKind: cache, runtime: {containers: [{name: db}]}}, status: {phase: Available}}}
  submit: {kind: Cluster, metadata: *restoring, spec: {componentSpecs: [{<<: *db, serviceVersion: null, componentDef: cache}]}}
  ending: CannotTell
  says: [is of sql]
a restore of one component into shards:
  submit: {kind: Cluster, metadata: *restoring, spec: {shardings: [{name: db, shards: 2, template: {<<: *db, componentDef: sql-16}}]}}
  ending: Fails
  says: [would start empty]
a restore of shards into one component:
  change: {Backup/nightly: {status: {targets: [{name: a}, {name: b}]}}}
  submit: {kind: Cluster, metadata: *restoring, spec: *sound}
  ending: CannotTell
  says: [is no sharding]
an upgrade:
  submit: {kind: OpsRequest, spec: {type: Upgrade, upgrade: {components: [{componentName: db, serviceVersion: 16.9.0}]}}}
  ending: EndsWell
an upgrade to an unknown version:
  submit: {kind: OpsRequest, spec: {type: Upgrade, upgrade: {components: [{componentName: db, serviceVersion: 16.8.0}]}}}
  ending: Sticks
  says: [16.8.0]
an upgrade to an unknown definition:
  submit: {kind: OpsRequest, spec: {type: Upgrade, upgrade: {components: [{componentName: db, componentDefinitionName: sql-18}]}}}
  ending: Sticks
  says: [No ComponentDefinition matches sql-18]
a scaling above its limit:
  submit: {kind: OpsRequest, spec: {type: VerticalScaling, verticalScaling: [{componentName: db, requests: {cpu: 2}, limits: {cpu: 1}}]}}
  ending: Fails
  says: [more cpu than its limit]
a scaling that contradicts itself:
  submit:
    kind: OpsRequest
    spec: {type: HorizontalScaling, horizontalScaling: [{componentName: db, scaleIn: {replicaChanges: 0, onlineInstancesToOffline: [orders-db-1]}}]}
  ending: Fails
  says: [more instances than its replicaChanges]
