# An addon whose install pod the controller's rule keeps off the only node, one whose pod has a node, and a healthy Cluster.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status:
    allocatable: {cpu: "4", memory: 8Gi, pods: "110"}
    conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-03-01T09:12:00Z"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: kubeblocks-n1, namespace: kb-system, labels: {app.kubernetes.io/name: kubeblocks}}
  spec:
    nodeName: n1
    containers: [{name: manager}]
    affinity: &apart
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: kubeblocks}}}
  status: {phase: Running}
- apiVersion: extensions.kubeblocks.io/v1alpha1
  kind: Addon
  metadata:
    name: redis
    uid: addon-redis
    annotations: {berth/repairs: '{"v":1,"operations":{"Job/install-redis-addon":{"request":"job-redis","attempts":1}}}'}
  status: {phase: Enabling}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: install-redis-addon
    namespace: kb-system
    uid: job-redis
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: &addon {app.kubernetes.io/managed-by: kubeblocks, extensions.kubeblocks.io/addon-name: redis}
- apiVersion: v1
  kind: Pod
  metadata:
    name: install-redis-addon-x7k2p
    namespace: kb-system
    uid: pod-redis
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: *addon
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: install-redis-addon, uid: job-redis, controller: true}]
  spec: {containers: [{name: helm}], affinity: *apart}
  status:
    phase: Pending
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: install-etcd-addon
    namespace: kb-system
    uid: job-etcd
    labels: &etcd {app.kubernetes.io/managed-by: kubeblocks, extensions.kubeblocks.io/addon-name: etcd}
- apiVersion: v1
  kind: Pod
  metadata:
    name: install-etcd-addon-m4q9z
    namespace: kb-system
    uid: pod-etcd
    labels: *etcd
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: install-etcd-addon, uid: job-etcd, controller: true}]
  spec: {nodeName: n1, containers: [{name: helm}]}
  status: {phase: Pending}
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: books, namespace: default, uid: cluster-books}
  spec: {componentSpecs: [{name: db, replicas: 1}]}
  status: {phase: Running}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    name: books-db
    namespace: default
    uid: its-books
    labels: &books {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: books, apps.kubeblocks.io/component-name: db}
  spec: {replicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: books-db-0
    namespace: default
    uid: pod-books
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: *books
    ownerReferences: [{apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, name: books-db, uid: its-books, controller: true}]
  spec:
    nodeName: n1
    containers: [{name: db}]
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
  status: {phase: Running}
