# A rebuild onto a node that does not exist, beside a pin that nobody claims. Read alone, it lacks nodes.
apiVersion: v1
kind: List
items:
- apiVersion: apps.kubeblocks.io/v1
  kind: Cluster
  metadata: {name: orders, namespace: shop, uid: cluster-orders}
  spec: {componentSpecs: [{name: db, replicas: 2}]}
  status: {phase: Updating}
- apiVersion: workloads.kubeblocks.io/v1
  kind: InstanceSet
  metadata:
    name: orders-db
    namespace: shop
    uid: its-orders
    labels: &orders {app.kubernetes.io/managed-by: kubeblocks, app.kubernetes.io/instance: orders, apps.kubeblocks.io/component-name: db}
    annotations: {workloads.kubeblocks.io/node-selector-once: '{"orders-db-1":"gone"}'}
  spec: {replicas: 2}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-0
    namespace: shop
    uid: pod-orders-0
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: *orders
    ownerReferences: &owner [{apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, name: orders-db, uid: its-orders, controller: true}]
  spec: {nodeName: n1, containers: [{name: db}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: orders-db-1
    namespace: shop
    uid: pod-orders-1
    creationTimestamp: "2026-03-01T09:00:00Z"
    labels: *orders
    ownerReferences: *owner
  spec: {nodeSelector: {kubernetes.io/hostname: gone}, containers: [{name: db}]}
  status:
    phase: Pending
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]
- apiVersion: operations.kubeblocks.io/v1alpha1
  kind: OpsRequest
  metadata: {name: rebuild, namespace: shop, uid: request, creationTimestamp: "2026-03-01T09:05:00Z"}
  spec:
    type: RebuildInstance
    clusterName: orders
    rebuildFrom: [{componentName: db, inPlace: true, instances: [{name: orders-db-0, targetNodeName: n9}]}]
  status: {phase: Running}
