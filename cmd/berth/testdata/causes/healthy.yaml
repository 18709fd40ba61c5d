# A healthy database of two replicas, with its definitions and its Backups. The other files here are cases that change it.
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {allocatable: {cpu: 8, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: front}
  spec: {nodeName: n1, containers: [{name: web}]}
  status: {phase: Running}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: disk}
  provisioner: disk.example
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: apps.kubeblocks.io/v1
  kind: ClusterDefinition
  metadata: {name: sql}
  spec:
    topologies:
    - {name: replication, default: true, components: [{name: db, compDef: sql-}]}
  status: {phase: Available}
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata: {name: sql-16}
  spec:
    serviceKind: sql
    podManagementPolicy: Parallel
    replicasLimit: {minReplicas: 1, maxReplicas: 5}
    volumes: [{name: data}]
    runtime: {containers: [{name: db}]}
    lifecycleActions:
      postProvision: {exec: {targetPodSelector: Role, matchingKey: primary, command: [SECRET-MUST-NOT-LEAK]}}
      preTerminate: {}
      roleProbe: {}
      availableProbe: {}
      switchover: {}
      memberJoin: {}
      memberLeave: {}
      dataDump: {}
      dataLoad: {}
      reconfigure: {}
      accountProvision: {}
  status: {phase: Available}
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentVersion
  metadata: {name: sql, labels: {sql-16: sql-16}}
  spec:
    compatibilityRules: [{compDefs: [sql-], releases: [a, b, c]}]
    releases: [{name: a, serviceVersion: 16.4.0}, {name: b, serviceVersion: 16.9.0}, {name: c, serviceVersion: 17.1.0}]
  status: {phase: Available}
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: orders, namespace: shop, uid: cluster, generation: 1, creationTimestamp: $OLD}
  spec:
    clusterDef: sql
    topology: replication
    terminationPolicy: Delete
    componentSpecs:
    - name: db
      componentDef: sql-16
      serviceVersion: 16.4.0
      replicas: 2
      volumeClaimTemplates: &claims [{name: data, spec: {storageClassName: disk}}]
  status: {phase: Running, observedGeneration: 1}
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    name: orders-db
    namespace: shop
    uid: component
    generation: 1
    creationTimestamp: $OLD
    annotations: {kubeblocks.io/post-provision-done: $OLD}
    labels: &labels {app.kubernetes.io/instance: orders, app.kubernetes.io/managed-by: kubeblocks, apps.kubeblocks.io/component-name: db}
  spec: {compDef: sql-16, serviceVersion: 16.4.0, replicas: 2, volumeClaimTemplates: *claims}
  status: {phase: Running, observedGeneration: 1}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata: {name: orders-db, namespace: shop, uid: set, creationTimestamp: $OLD, labels: *labels}
  spec:
    replicas: 2
    roles: [{name: primary, updatePriority: 2}, {name: secondary, updatePriority: 1}]
    template: {spec: {containers: [{name: db}]}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-0
    namespace: shop
    uid: pod0
    creationTimestamp: $OLD
    labels: {<<: *labels, kubeblocks.io/role: primary}
    ownerReferences: [{kind: InstanceSet, name: orders-db, uid: set}]
  spec: {nodeName: n1, containers: [{name: db}], volumes: [{persistentVolumeClaim: {claimName: data-orders-db-0}}]}
  status: &ready {phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: $OLD}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-1
    namespace: shop
    uid: pod1
    creationTimestamp: $OLD
    labels: {<<: *labels, kubeblocks.io/role: secondary}
    ownerReferences: [{kind: InstanceSet, name: orders-db, uid: set}]
  spec: {nodeName: n1, containers: [{name: db}], volumes: [{persistentVolumeClaim: {claimName: data-orders-db-1}}]}
  status: *ready
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-orders-db-0, namespace: shop, labels: *labels, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {storageClassName: disk, volumeName: pv-0}
  status: {phase: Bound, capacity: {storage: 2Gi}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-orders-db-1, namespace: shop, labels: *labels, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {storageClassName: disk, volumeName: pv-1}
  status: {phase: Bound, capacity: {storage: 2Gi}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-0}, spec: {storageClassName: disk}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-1}, spec: {storageClassName: disk}}
- {apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: ActionSet, metadata: {name: files}, spec: {restore: {prepareData: {}}}}
- {apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: BackupRepo, metadata: {name: bucket}, status: {phase: Ready}}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Backup
  metadata:
    name: nightly
    namespace: shop
    labels: {<<: *labels, dataprotection.kubeblocks.io/backup-type: Full}
    annotations: &snapshot
      kubeblocks.io/cluster-snapshot: >
        {"apiVersion": "apps.kubeblocks.io/v1", "metadata": {"name": "orders", "namespace": "shop"}, "spec": {"componentSpecs":
        [{"name": "db", "componentDef": "sql-16", "serviceVersion": "16.4.0", "replicas": 2,
        "volumeClaimTemplates": [{"name": "data", "spec": {"storageClassName": "disk"}}]}]}}
  status:
    phase: Completed
    backupRepoName: bucket
    completionTimestamp: "2026-01-01T03:00:00Z"
    backupMethod: &method {actionSetName: files, targetVolumes: {volumes: [data]}}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Backup
  metadata: {name: log, namespace: shop, labels: {<<: *labels, dataprotection.kubeblocks.io/backup-type: Continuous}, annotations: *snapshot}
  status:
    phase: Completed
    backupRepoName: bucket
    timeRange: {start: "2026-01-01T01:00:00Z", end: "2026-01-01T06:00:00Z"}
    backupMethod: *method
