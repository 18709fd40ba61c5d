# Three nodes, and a cluster on local volumes that has a Backup. Written by hand.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Node
  metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: local}
  provisioner: local.example
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: apps.kubeblocks.io/v1
  kind: ComponentDefinition
  metadata: {name: postgresql-16, creationTimestamp: "2026-01-01T09:00:00Z"}
  spec: {serviceKind: postgresql, podManagementPolicy: Parallel, lifecycleActions: {switchover: {}}, runtime: {containers: [{name: postgresql}]}}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: ActionSet
  metadata: {name: files}
  spec: {restore: {prepareData: {}}}
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: orders, namespace: shop, annotations: {berth/allow-single-copy: "true"}}
  spec:
    componentSpecs:
    - name: db
      componentDef: postgresql-16
      replicas: 2
      volumeClaimTemplates: &claims [{name: data, spec: {storageClassName: local}}]
      schedulingPolicy: &policy
        affinity: &affinity
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/instance: orders}}}
  status: {phase: Running}
- apiVersion: apps.kubeblocks.io/v1
  kind: Component
  metadata:
    name: orders-db
    namespace: shop
    labels: &labels {app.kubernetes.io/instance: orders, app.kubernetes.io/managed-by: kubeblocks, apps.kubeblocks.io/component-name: db}
  spec: {compDef: postgresql-16, replicas: 2, volumeClaimTemplates: *claims, schedulingPolicy: *policy}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata: {name: orders-db, namespace: shop, uid: set, labels: *labels}
  spec:
    replicas: 2
    roles: [{name: primary, updatePriority: 2}, {name: secondary, updatePriority: 1}]
    template: {spec: {affinity: *affinity, containers: [{name: postgresql}]}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-0
    namespace: shop
    uid: 7c1e0
    labels: {<<: *labels, kubeblocks.io/role: primary}
    ownerReferences: [{kind: InstanceSet, name: orders-db, uid: set}]
  spec: {nodeName: n1, affinity: *affinity, containers: [{name: postgresql}], volumes: [{persistentVolumeClaim: {claimName: data-orders-db-0}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-orders-db-0, namespace: shop, uid: claim0, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {storageClassName: local, volumeName: pv-0}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv-0}
  spec:
    storageClassName: local
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-1
    namespace: shop
    uid: 7c1e1
    labels: {<<: *labels, kubeblocks.io/role: secondary}
    ownerReferences: [{kind: InstanceSet, name: orders-db, uid: set}]
  spec: {nodeName: n2, affinity: *affinity, containers: [{name: postgresql}], volumes: [{persistentVolumeClaim: {claimName: data-orders-db-1}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-orders-db-1, namespace: shop, uid: claim1, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {storageClassName: local, volumeName: pv-1}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv-1}
  spec:
    storageClassName: local
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]}]}}
- apiVersion: dataprotection.kubeblocks.io/v1alpha1
  kind: Backup
  metadata:
    name: nightly
    namespace: shop
    labels: *labels
    annotations:
      kubeblocks.io/cluster-snapshot: >
        {"apiVersion": "apps.kubeblocks.io/v1", "metadata": {"name": "orders", "namespace": "shop"}, "spec":
        {"componentSpecs": [{"name": "db", "componentDef": "postgresql-16", "replicas": 2, "volumeClaimTemplates":
        [{"name": "data", "spec": {"storageClassName": "local"}}], "schedulingPolicy": {"affinity": {"podAntiAffinity":
        {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "kubernetes.io/hostname", "labelSelector":
        {"matchLabels": {"app.kubernetes.io/instance": "orders"}}}]}}}}]}}
  status: {phase: Completed, completionTimestamp: "2026-01-01T03:00:00Z", backupMethod: {actionSetName: files, targetVolumes: {volumes: [data]}}}
kind: List
