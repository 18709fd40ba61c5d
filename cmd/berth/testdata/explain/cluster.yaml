# An addon install that berth repairs, a database pod that needs a person, and a healthy cluster.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
    labels: {kubernetes.io/hostname: n1, disk: ssd}
  status:
    allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
    conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-03-01T09:12:00Z"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: n2
    labels: {kubernetes.io/hostname: n2}
  status:
    allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
    conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-03-01T09:12:00Z"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: n3
    labels: {kubernetes.io/hostname: n3}
  spec:
    taints: [{key: pool, value: db, effect: NoSchedule}]
  status:
    allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
    conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-03-01T09:12:00Z"}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: kubeblocks-n1
    namespace: kb-system
    labels: {app.kubernetes.io/name: kubeblocks}
  spec:
    nodeName: n1
    containers: [{name: manager}]
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kubeblocks}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: kubeblocks-n2
    namespace: kb-system
    labels: {app.kubernetes.io/name: kubeblocks}
  spec:
    nodeName: n2
    containers: [{name: manager}]
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kubeblocks}
  status: {phase: Running}
- apiVersion: extensions.kubeblocks.io/v1alpha1
  kind: Addon
  metadata: {name: redis, uid: addon-redis}
  status: {phase: Enabling}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: install-redis-addon
    namespace: kb-system
    uid: job-redis
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: {app.kubernetes.io/managed-by: kubeblocks, extensions.kubeblocks.io/addon-name: redis}
- apiVersion: v1
  kind: Pod
  metadata:
    name: install-redis-addon-x7k2p
    namespace: kb-system
    uid: pod-redis
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: {app.kubernetes.io/managed-by: kubeblocks, extensions.kubeblocks.io/addon-name: redis}
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: install-redis-addon, uid: job-redis, controller: true}]
  spec:
    containers: [{name: helm, env: [{name: TOKEN, value: SECRET-MUST-NOT-LEAK}]}]
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kubeblocks}
  status:
    phase: Pending
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: orders, namespace: shop, uid: cluster-orders}
  spec:
    componentSpecs: [{name: db, replicas: 1}]
  status: {phase: Creating}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    name: orders-db
    namespace: shop
    uid: its-orders
    labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: db}
  spec: {replicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-0
    namespace: shop
    uid: pod-orders
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: db}
    ownerReferences: [{apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, name: orders-db, uid: its-orders, controller: true}]
  spec:
    containers: [{name: db, resources: {requests: {cpu: "6"}}}]
    volumes: [{name: data, persistentVolumeClaim: {claimName: data-orders-db-0}}]
  status:
    phase: Pending
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: books, namespace: default, uid: cluster-books}
  spec:
    componentSpecs: [{name: db, replicas: 1}]
  status: {phase: Running}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    name: books-db
    namespace: default
    uid: its-books
    labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: books, apps.kubeblocks.io/component-name: db}
  spec: {replicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: books-db-0
    namespace: default
    uid: pod-books
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: books, apps.kubeblocks.io/component-name: db}
    ownerReferences: [{apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, name: books-db, uid: its-books, controller: true}]
  spec:
    nodeName: n2
    containers: [{name: db}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference:
            matchExpressions: [{key: disk, operator: In, values: [ssd]}]
  status:
    phase: Running
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-orders-db-0, namespace: shop}
  spec: {storageClassName: local, accessModes: [ReadWriteOnce]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: local}
  provisioner: example.com/local
  volumeBindingMode: WaitForFirstConsumer
