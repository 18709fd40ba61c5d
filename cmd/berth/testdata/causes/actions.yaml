# What KubeBlocks 1.0.2 leaves behind while a lifecycle action keeps failing. Each name begins with the action.
postProvision:
  change:
    Component/orders-db: {metadata: {creationTimestamp: $THEN, annotations: null}, status: {phase: Creating}}
    Cluster/orders: {status: {phase: Creating}}
  reason: LifecycleActionFailed
  says: [postProvision, logs pod/orders-db-0 --namespace=shop --container=kbagent, "!orders-db-1"]
preTerminate:
  change:
    Cluster/orders: &deleted {metadata: {deletionTimestamp: $THEN}, status: {phase: Deleting}}
    Component/orders-db: *deleted
  reason: LifecycleActionFailed
  says: [preTerminate, --container=kbagent, skip-pre-terminate, removes the volumes, "!kubectl annotate"]
preTerminate of a stopped Cluster:
  change: {Cluster/orders: *deleted, Component/orders-db: *deleted, Pod/orders-db-0: null, Pod/orders-db-1: null}
  reason: LifecycleActionFailed
  says: [preTerminate action needs a pod, kubectl annotate components.apps.kubeblocks.io/orders-db, removes the volumes]
preTerminate of one component, which may hold data for the rest:
  change: {Component/orders-db: *deleted}
  reason: LifecycleActionFailed
  says: [preTerminate, Do not skip it, "!skip-pre-terminate"]
roleProbe:
  change:
    Pod/orders-db-1: {metadata: {creationTimestamp: $THEN, labels: {kubeblocks.io/role: null}}}
    Component/orders-db: {status: {phase: Updating}}
  reason: LifecycleActionFailed
  says: [roleProbe, logs pod/orders-db-1]
availableProbe:
  change:
    Component/orders-db: {status: {conditions: [{type: Available, status: "False", reason: Unavailable, lastTransitionTime: $THEN}]}}
  reason: LifecycleActionFailed
  says: [availableProbe, --container=kbagent]
accountProvision:
  change:
    Component/orders-db:
      status: {conditions: [{type: SystemAccountProvision, status: "False", reason: InProgress, lastTransitionTime: $THEN}]}
  reason: LifecycleActionFailed
  says: [accountProvision, --container=kbagent]
switchover:
  change:
    OpsRequest/r:
      spec: {type: Switchover, switchover: [{componentName: db, instanceName: orders-db-0, candidateName: orders-db-1}]}
      status:
        phase: Failed
        components:
          db:
            progressDetails:
            - {objectKey: Switchover/db, group: primary, status: Failed, message: "component db action: switchover, error: SECRET-MUST-NOT-LEAK"}
  atOnce: true
  reason: RequestFailed
  says: [switchover action did not make orders-db-1 the primary, logs pod/orders-db-0 --namespace=shop --container=kbagent]
memberJoin:
  change:
    InstanceSet/orders-db:
      metadata: {annotations: {apps.kubeblocks.io/replicas-status: '{"status": [{"name": "orders-db-1", "memberJoined": false}]}'}}
    Pod/orders-db-1: &new {metadata: {creationTimestamp: $THEN}}
    Component/orders-db: &updating {status: {phase: Updating}}
  reason: LifecycleActionFailed
  says: [memberJoin, logs pod/orders-db-1, Do not count the new replica as a copy]
memberJoin while the Component is called Running:
  change:
    InstanceSet/orders-db:
      metadata: {annotations: {apps.kubeblocks.io/replicas-status: '{"status": [{"name": "orders-db-1", "memberJoined": false}]}'}}
    Pod/orders-db-1: *new
    Component/orders-db: {metadata: {generation: 2}}
  reason: LifecycleActionFailed
  says: [memberJoin]
memberLeave:
  change:
    Component/orders-db: &shrunk {metadata: {generation: 2, managedFields: [{manager: manager, time: $THEN}]}, spec: {replicas: 1}}
  reason: LifecycleActionFailed
  says: [memberLeave action has not taken orders-db-1, logs pod/orders-db-1, Do not delete the pod]
memberLeave with no pod to leave:
  change: {Component/orders-db: *shrunk, Pod/orders-db-1: null, InstanceSet/orders-db: {status: {updateRevisions: {orders-db-0: a, orders-db-1: a}}},
    OpsRequest/r: {spec: {type: HorizontalScaling, horizontalScaling: [{componentName: db}]}}}
  reason: LifecycleActionFailed
  says: [memberLeave action needs a pod, orders-db-1]
dataLoad:
  change:
    InstanceSet/orders-db:
      metadata:
        annotations:
          apps.kubeblocks.io/replicas-status: '{"status": [{"name": "orders-db-1", "dataLoaded": false, "message": "SECRET-MUST-NOT-LEAK"}]}'
    Pod/orders-db-1: *new
    Component/orders-db: *updating
  reason: LifecycleActionFailed
  says: [dataLoad, logs pod/orders-db-1 --namespace=shop --container=kbagent-worker, Do not count it as a copy]
dataDump:
  change:
    InstanceSet/orders-db:
      metadata: {annotations: {apps.kubeblocks.io/replicas-status: '{"status": [{"name": "orders-db-1", "dataLoaded": false}]}'}}
    Pod/orders-db-1: *new
    Component/orders-db: *updating
  reason: LifecycleActionFailed
  says: [dataDump, logs pod/orders-db-0 --namespace=shop --container=kbagent]
reconfigure:
  change:
    Component/orders-db: *updating
    InstanceSet/orders-db: {status: {conditions: [{type: InstanceReady, status: "False", lastTransitionTime: $THEN}]}}
    Event/e:
      involvedObject: {kind: InstanceSet, namespace: shop, name: orders-db}
      reason: Warning
      message: "action: reconfigure, error: SECRET-MUST-NOT-LEAK"
  reason: LifecycleActionFailed
  says: [reconfigure action of Component orders-db keeps failing, --container=kbagent]
