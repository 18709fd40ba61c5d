# Requests that have failed or stand still. Each name begins with the type. No message here is one that berth knows, unless a case quotes it.
VerticalScaling fails on a pod:
  change:
    OpsRequest/r:
      spec: {type: VerticalScaling, verticalScaling: [{componentName: db}]}
      status: &podFailed
        phase: Failed
        components: {db: {progressDetails: [{objectKey: Pod/orders-db-1, status: Failed, message: other words}]}}
  atOnce: true
  reason: RequestFailed
  says: [pod orders-db-1 did not come through, Ready by now, describe pod/orders-db-1]
VerticalScaling stalls on a policy:
  change:
    OpsRequest/r: {spec: {type: VerticalScaling, verticalScaling: [{componentName: db}]}}
    InstanceSet/orders-db:
      status: {conditions: [{type: InstanceUpdateRestricted, status: "True", reason: InstanceUpdateRestricted, lastTransitionTime: $THEN}]}
  reason: RequestStalled
  says: [StrictInPlace]
HorizontalScaling fails on its Backup:
  change:
    OpsRequest/r:
      spec: {type: HorizontalScaling, horizontalScaling: [{componentName: db, scaleOut: {fromBackup: {name: typo}}}]}
      status: &failed
        phase: Failed
        conditions: [{type: Failed, status: "False", reason: OpsRequestFailed, message: other words, lastTransitionTime: $THEN}]
  atOnce: true
  reason: RequestFailed
  says: [typo does not exist]
HorizontalScaling is refused:
  change:
    OpsRequest/r:
      spec: {type: HorizontalScaling, horizontalScaling: [{componentName: db}]}
      status:
        phase: Failed
        startTimestamp: null
        conditions:
        - {type: Validated, status: "False", reason: ValidateFailed, message: 'the number violates the replica limit for component "db"'}
  atOnce: true
  reason: RequestFailed
  says: [violates the replica limit, "!already changed"]
HorizontalScaling stalls on a member:
  change:
    OpsRequest/r: {spec: {type: HorizontalScaling, horizontalScaling: [{componentName: db}]}}
    Component/orders-db: {metadata: {generation: 2}, spec: {replicas: 1}}
  reason: LifecycleActionFailed
  says: [memberLeave, orders-db-1]
VolumeExpansion fails on a claim:
  change:
    OpsRequest/r:
      spec: &grow {type: VolumeExpansion, volumeExpansion: [{componentName: db, volumeClaimTemplates: [{name: data, storage: 9Gi}]}]}
      status: {phase: Failed, components: {db: {progressDetails: [{objectKey: PVC/data-orders-db-1, status: Failed}]}}}
  atOnce: true
  reason: RequestFailed
  says: [claim data-orders-db-1 did not grow, keep the claim]
VolumeExpansion is refused:
  change:
    OpsRequest/r:
      spec: *grow
      status: &refused
        phase: Failed
        startTimestamp: null
        conditions: [{type: Validated, status: "False", reason: ValidateFailed, message: other words}]
  atOnce: true
  reason: RequestFailed
  says: [StorageClass disk does not allow expansion]
VolumeExpansion stalls:
  change:
    OpsRequest/r: {spec: *grow}
    PersistentVolumeClaim/data-orders-db-1: {status: {allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}}
  reason: ExpansionFailed
  says: [data-orders-db-1]
Upgrade fails on an image:
  change:
    OpsRequest/r: {spec: &upgrade {type: Upgrade, upgrade: {components: [{componentName: db}]}}, status: *podFailed}
    Pod/orders-db-1:
      status:
        conditions: [{type: Ready, status: "False", lastTransitionTime: $OLD}]
        containerStatuses: [{name: db, state: {waiting: {reason: ImagePullBackOff}}}]
  atOnce: true
  reason: RequestFailed
  says: [pod orders-db-1, image, berth explain pod/orders-db-1]
Upgrade stalls on a version:
  change:
    OpsRequest/r: {spec: *upgrade}
    Cluster/orders:
      metadata: {generation: 2}
      spec: {componentSpecs: [{name: db, componentDef: sql-16, serviceVersion: 16.3.0, replicas: 2}]}
      status: {conditions: [{type: ProvisioningStarted, status: "False", reason: PreCheckFailed, lastTransitionTime: $THEN}]}
  reason: VersionMissing
  says: [16.3.0, 16.9.0 and 16.4.0, kubectl get componentversions]
Reconfiguring fails on a value:
  change:
    OpsRequest/r: {spec: &reconfigure {type: Reconfiguring, reconfigures: [{componentName: db}]}, status: *failed}
    Parameter/r: {status: {phase: MergeFailed, message: "failed to validate updated config: SECRET-MUST-NOT-LEAK"}}
  atOnce: true
  reason: RequestFailed
  says: [refused a name or a value, failed to validate updated config, describe parameters.parameters.kubeblocks.io/r]
Reconfiguring stalls:
  change:
    OpsRequest/r: {spec: *reconfigure}
    Parameter/r:
      status:
        phase: Running
        componentReconfiguringStatus:
        - {componentName: db, parameterStatus: [{phase: FailedAndRetry, reconcileDetail: {errMessage: "dial: connection refused"}}]}
  reason: RequestStalled
  says: [connection refused, ComponentParameter orders-db, --container=config-manager]
Switchover fails to move the role:
  change:
    OpsRequest/r:
      spec: &handOver {type: Switchover, switchover: [{componentName: db, instanceName: orders-db-0, candidateName: orders-db-1}]}
      status: &timedOut {phase: Failed, components: {db: {progressDetails: [{objectKey: Switchover/db, group: primary, status: Failed}]}}}
  atOnce: true
  reason: RequestFailed
  says: [did not make orders-db-1 the primary, orders-db-0 is still labelled the primary]
Switchover fails, and the role has moved since:
  change:
    OpsRequest/r: {spec: *handOver, status: *timedOut}
    Pod/orders-db-0: {metadata: {labels: {kubeblocks.io/role: secondary}}}
    Pod/orders-db-1: {metadata: {labels: {kubeblocks.io/role: primary}}}
  atOnce: true
  reason: RequestFailed
  says: [has that role now, Do not repeat, "!make a new one"]
Switchover fails on its candidate:
  change:
    OpsRequest/r:
      spec: {type: Switchover, switchover: [{componentName: db, instanceName: orders-db-0, candidateName: orders-db-7}]}
      status: *failed
  atOnce: true
  reason: RequestFailed
  says: [pod orders-db-7 does not exist]
Switchover stalls:
  change: {OpsRequest/r: {spec: *handOver}}
  reason: RequestStalled
  says: [move the role of orders-db-0, --container=kbagent]
Restart is refused:
  change: {OpsRequest/r: {spec: {type: Restart, restart: [{componentName: typo}]}, status: *refused}}
  atOnce: true
  reason: RequestFailed
  says: [has no component typo, It has db]
Restart is refused for a reason that berth cannot see:
  change: {OpsRequest/r: {spec: &restart {type: Restart, restart: [{componentName: db}]}, status: *refused}}
  atOnce: true
  reason: RequestFailed
  says: [refused it before it changed anything, describe opsrequest/r]
Restart stalls on the old API:
  change:
    OpsRequest/r: {spec: *restart}
    Cluster/orders: {metadata: {generation: 2, annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1alpha1}}}
  reason: OldAPIVersion
  says: [crd-api-version, upgrade-to-v1 orders]
Stop fails on a Cluster that does not exist:
  change: {OpsRequest/r: {spec: {type: Stop, clusterName: typo}, status: *refused}}
  atOnce: true
  reason: RequestFailed
  says: [Cluster typo does not exist]
Stop stalls on a pod:
  change:
    OpsRequest/r: {spec: {type: Stop}}
    Pod/orders-db-1: {metadata: {deletionTimestamp: $THEN}}
  reason: PodNotTerminating
  says: [orders-db-1]
Start fails on a pod:
  change:
    OpsRequest/r: {spec: {type: Start}, status: *podFailed}
    Pod/orders-db-1: {metadata: {labels: {kubeblocks.io/role: null}}}
  atOnce: true
  reason: RequestFailed
  says: [roleProbe, logs pod/orders-db-1]
Start stalls on its definition:
  change:
    OpsRequest/r: {spec: {type: Start}}
    Component/orders-db: {metadata: {generation: 2}}
    ComponentDefinition/sql-16: {status: {phase: Unavailable, message: "immutable fields can't be updated"}}
  reason: DefinitionUnavailable
  says: [sql-16 is Unavailable, immutable fields, describe componentdefinition/sql-16]
Expose fails:
  change:
    OpsRequest/r:
      spec: &expose {type: Expose, expose: [{componentName: db}]}
      status:
        phase: Failed
        conditions:
        - {type: Failed, status: "False", reason: OpsRequestFailed, message: "at least one of 'roleSelector' or 'podSelector' must be specified"}
  atOnce: true
  reason: RequestFailed
  says: [roleSelector]
Expose stalls:
  change: {OpsRequest/r: {spec: *expose}}
  reason: RequestStalled
  says: [LoadBalancer, kubectl describe services]
Backup fails:
  change:
    OpsRequest/r: {spec: {type: Backup}, status: *failed}
    Backup/b:
      metadata: &made {labels: {app.kubernetes.io/instance: orders, operations.kubeblocks.io/ops-name: r}}
      status: {phase: Failed, failureReason: no default BackupRepo found}
  atOnce: true
  reason: RequestFailed
  says: [Backup b has failed, no default BackupRepo found]
Backup stalls:
  change:
    OpsRequest/r: {spec: {type: Backup}}
    Backup/b: {metadata: *made, status: {phase: New, backupRepoName: bucket}}
    BackupRepo/bucket: {metadata: {creationTimestamp: $THEN}, status: {phase: PreChecking}}
  reason: RequestStalled
  says: [Backup b, BackupRepo bucket is PreChecking]
Backup stalls on its method, whatever the Cluster's phase:
  change:
    OpsRequest/r: {spec: {type: Backup}, status: {phase: Creating}}
    Cluster/orders: {status: {phase: Updating}}
    Event/e:
      involvedObject: &request {kind: OpsRequest, namespace: shop, name: r}
      reason: DoActionFailed
      message: "Failed to process the operation of OpsRequest: backup method typo is not supported, please check"
  reason: RequestStalled
  says: [backup method typo is not supported, "!until it is Running"]
Backup stalls on an error in other words:
  change:
    OpsRequest/r: {spec: {type: Backup}, status: {phase: Creating}}
    Event/e: {involvedObject: *request, reason: DoActionFailed, message: other words}
  reason: RequestStalled
  says: [keeps failing to start, DoActionFailed]
Restore fails on its time:
  change:
    OpsRequest/r:
      spec: &tooEarly {type: Restore, clusterName: copy, restore: {backupName: log, restorePointInTime: "2025-12-01T00:00:00Z"}}
      status: *failed
  atOnce: true
  reason: RequestFailed
  says: [out of the range, "covers 2026-01-01T01:00:00Z to 2026-01-01T06:00:00Z"]
Restore stalls on its time:
  change: {OpsRequest/r: {spec: *tooEarly, status: {phase: Creating}}}
  reason: BackupUnusable
  says: [out of the range]
RebuildInstance fails on its Restore:
  change:
    OpsRequest/r:
      spec: {type: RebuildInstance, rebuildFrom: [{componentName: db, inPlace: true, backupName: nightly, instances: [{name: orders-db-1}]}]}
      status: *podFailed
    Restore/fill: {metadata: {ownerReferences: [{kind: OpsRequest, name: r, uid: r}]}, status: {phase: Failed}}
  atOnce: true
  reason: RequestFailed
  says: [Restore fill, describe restores.dataprotection.kubeblocks.io/fill]
RebuildInstance stalls on its instance:
  change:
    OpsRequest/r:
      spec: {type: RebuildInstance, rebuildFrom: [{componentName: db, inPlace: true, instances: [{name: orders-db-7}]}]}
      status: {phase: Creating}
  reason: InstanceMissing
  says: [orders-db-7]
Custom fails on an action:
  change:
    OpsRequest/r:
      spec: &custom {type: Custom, custom: {components: [{componentName: db}]}}
      status:
        phase: Failed
        components: {db: {progressDetails: [{actionName: rebalance, status: Failed, actionTasks: [{objectKey: Pod/task, status: Failed}]}]}}
    Pod/task: {spec: {nodeName: n1, containers: [{name: run}]}, status: {phase: Failed}}
  atOnce: true
  reason: RequestFailed
  says: [action rebalance failed, logs pod/task]
Custom stalls on a precondition:
  change: {OpsRequest/r: {spec: *custom, status: {components: {db: {preCheck: {pass: false}}}}}}
  reason: RequestStalled
  says: [precondition of its OpsDefinition]
