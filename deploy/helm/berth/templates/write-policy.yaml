{{- /* RBAC says which kinds berth may write. This says which objects and fields. See docs/security.md. */ -}}
{{- if not (include "berth.whyNoWritePolicy" .) }}
{{- $name := include "berth.name" . }}
{{- $moves := include "berth.moves" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-writes
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [""], apiVersions: ["*"], resources: [pods]}
      - {operations: [UPDATE], apiGroups: [""], apiVersions: ["*"], resources: [persistentvolumeclaims]}
      - {operations: [CREATE], apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases]}
      - {operations: [UPDATE], apiGroups: [apps.kubeblocks.io], apiVersions: ["*"], resources: [clusters]}
      - operations: [CREATE, UPDATE]
        apiGroups: [apps.kubeblocks.io, operations.kubeblocks.io]
        apiVersions: ["*"]
        resources: [opsrequests]
      - {operations: [UPDATE], apiGroups: [workloads.kubeblocks.io], apiVersions: ["*"], resources: [instancesets]}
      - {operations: [UPDATE], apiGroups: [dataprotection.kubeblocks.io], apiVersions: ["*"], resources: [backups, backuprepos]}
      - {operations: [DELETE], apiGroups: [dataprotection.kubeblocks.io], apiVersions: ["*"], resources: [restores]}
      - {operations: [UPDATE], apiGroups: [extensions.kubeblocks.io], apiVersions: ["*"], resources: [addons]}
      - {operations: [UPDATE], apiGroups: [""], apiVersions: ["*"], resources: [persistentvolumes]}
      - {operations: [CONNECT], apiGroups: [""], apiVersions: ["*"], resources: [pods/exec]}
      - {operations: [CREATE], apiGroups: [dataprotection.kubeblocks.io], apiVersions: ["*"], resources: [backups]}
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [policy], apiVersions: ["*"], resources: [poddisruptionbudgets]}
  matchConditions:
    - name: by-berth
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - {name: resource, expression: "request.resource.resource"}
    - {name: write, expression: "request.operation + ' ' + variables.resource"}
    # As maps, the objects of every kind can be compared field by field.
    - {name: meta, expression: "dyn(object).metadata"}
    - {name: oldMeta, expression: "dyn(oldObject).metadata"}
    - {name: spec, expression: "dyn(object).?spec.orValue({})"}
    - {name: oldSpec, expression: "dyn(oldObject).?spec.orValue({})"}
    - {name: oldPhase, expression: "dyn(oldObject).?status.?phase.orValue('')"}
    - {name: annotations, expression: "variables.meta.?annotations.orValue({})"}
    - {name: oldAnnotations, expression: "variables.oldMeta.?annotations.orValue({})"}
    - {name: oldLabels, expression: "variables.oldMeta.?labels.orValue({})"}
    - {name: oldOwners, expression: "variables.oldMeta.?ownerReferences.orValue([]).map(owner, owner.kind)"}
    - name: ownAnnotations
      expression: >-
        variables.resource == 'pods' ? [] :
        variables.resource == 'persistentvolumeclaims' ? ['volume.kubernetes.io/selected-node'] :
        variables.resource == 'persistentvolumes' ? ['berth/retained'] :
        variables.resource == 'instancesets' ? ['berth/repairs', 'workloads.kubeblocks.io/node-selector-once'] :
        variables.resource == 'clusters' ? ['berth/repairs', 'berth/renamed', 'berth/move'] : ['berth/repairs']
    - name: podOfKubeBlocks
      expression: >-
        variables.oldLabels[?'app.kubernetes.io/managed-by'].orValue('') in ['kubeblocks', 'kubeblocks-dataprotection'] ||
        'OpsRequest' in variables.oldOwners
    - {name: changesMove, expression: "variables.annotations[?'berth/move'] != variables.oldAnnotations[?'berth/move']"}
    # A move that has begun must be able to end, even once its Cluster has opted out.
    - name: mayMove
      expression: >-
        {{ not (empty $moves) }} && ({{ not (empty (include "berth.onDrain" .)) }} ||
        'berth/move' in variables.oldAnnotations || variables.oldAnnotations[?'berth/recover'].orValue('') == 'true')
    # berth's own budgets are replaced whole.
    - {name: patches, expression: "request.operation == 'UPDATE' && variables.resource != 'poddisruptionbudgets'"}
    - {name: madeFor, expression: "variables.meta.?labels[?'berth/made-for'].orValue('')"}
    - name: resizesByOne
      expression: >-
        {{- include "berth.resizesByOne" . | nindent 8 }}
  validations:
    - message: berth changes no label, owner or finalizer
      reason: Forbidden
      expression: >-
        !variables.patches || ['labels', 'ownerReferences', 'finalizers'].all(field,
        variables.meta[?field] == variables.oldMeta[?field])
    - message: berth changes only the annotations that its repairs need
      reason: Forbidden
      expression: >-
        !variables.patches || [variables.annotations, variables.oldAnnotations].all(side, side.all(key,
        key in variables.ownAnnotations || variables.annotations[?key] == variables.oldAnnotations[?key]))
    - message: berth does not change the spec of this kind
      reason: Forbidden
      expression: >-
        !variables.patches || variables.resource in ['pods', 'clusters', 'persistentvolumes'] ||
        variables.spec == variables.oldSpec ||
        {{ not (empty $moves) }} && variables.resource == 'opsrequests' && 'berth/made-for' in variables.oldLabels &&
        variables.spec.?timeoutSeconds.orValue(0) == 1 &&
        {{ include "berth.sameBut" (list "variables.spec" "variables.oldSpec" "timeoutSeconds" "ttlSecondsAfterUnsuccessfulCompletion") }}
    - message: in the spec of a Cluster, berth changes only pod affinity, pod anti-affinity and spread constraints, or one replica for a move
      reason: Forbidden
      expression: >-
        variables.write != 'UPDATE clusters' ||
        variables.changesMove && 'berth/move' in variables.annotations && 'berth/move' in variables.oldAnnotations &&
        variables.resizesByOne ||
        {{ include "berth.onlyRulesDiffer" . }}
    - message: berth selects a node only for a claim that has no volume
      reason: Forbidden
      expression: variables.write != 'UPDATE persistentvolumeclaims' || variables.oldSpec.?volumeName.orValue('') == ''
    # Some of KubeBlocks's Jobs put none of its labels on their pods.
    - message: berth changes only the tolerations of a pod, and only while a pod of KubeBlocks or of a Job has no node
      reason: Forbidden
      expression: >-
        variables.write != 'UPDATE pods' || (variables.podOfKubeBlocks || 'Job' in variables.oldOwners) &&
        variables.oldSpec.?nodeName.orValue('') == '' &&
        {{ include "berth.sameBut" (list "variables.spec" "variables.oldSpec" "tolerations") }}
    - message: berth deletes only a database pod or a rebuild's helper, and only while it is Pending
      reason: Forbidden
      expression: >-
        variables.write != 'DELETE pods' || variables.podOfKubeBlocks && variables.oldPhase == 'Pending' &&
        variables.oldOwners.exists(kind, kind in ['InstanceSet', 'StatefulSet', 'OpsRequest'])
    - message: berth deletes only a Restore that is to fill volumes and has not completed
      reason: Forbidden
      expression: variables.write != 'DELETE restores' || has(variables.oldSpec.prepareDataConfig) && variables.oldPhase != 'Completed'
    # Anyone can write an owner and a label, so these also hold the pod to the little that such a helper can reach.
    - message: berth creates only a rebuild's helper pod
      reason: Forbidden
      expression: >-
        variables.write != 'CREATE pods' || variables.spec.?nodeName.orValue('') == '' &&
        variables.meta.?ownerReferences.orValue([]).exists(owner, owner.kind == 'OpsRequest') &&
        variables.meta.?labels.orValue({}).all(key,
        key.startsWith('operations.kubeblocks.io/') || key.startsWith('ops.kubeblocks.io/'))
    - message: a pod that berth creates has the default service account, no Secret, and no claim but a rebuild's new ones
      reason: Forbidden
      expression: >-
        variables.write != 'CREATE pods' || variables.spec.?serviceAccountName.orValue('') in ['', 'default'] &&
        variables.spec.?volumes.orValue([]).all(volume, has(volume.emptyDir) ||
        volume.?persistentVolumeClaim.?claimName.orValue('').startsWith('rebuild-') ||
        has(volume.projected) && volume.projected.?sources.orValue([]).all(source,
        has(source.serviceAccountToken) || has(source.downwardAPI) || source.?configMap.?name.orValue('') == 'kube-root-ca.crt')) &&
        (variables.spec.containers + variables.spec.?initContainers.orValue([])).all(container,
        !has(container.envFrom) && container.?env.orValue([]).all(entry, !has(entry.valueFrom)))
    - message: a pod that berth creates has no access to its host
      reason: Forbidden
      expression: >-
        variables.write != 'CREATE pods' ||
        ['hostNetwork', 'hostPID', 'hostIPC'].all(field, !variables.spec[?field].orValue(false)) &&
        !variables.spec.?securityContext.?windowsOptions.hasValue() &&
        (variables.spec.containers + variables.spec.?initContainers.orValue([])).all(container,
        !container.?securityContext.?privileged.orValue(false) && !container.?securityContext.?capabilities.?add.hasValue() &&
        !container.?securityContext.?windowsOptions.hasValue() && !has(container.ports))
    - message: berth creates only the switchover of a move, or its rebuild in place, which for a recovery is unforced
      reason: Forbidden
      expression: >-
        variables.write != 'CREATE opsrequests' || variables.madeFor in ['recovery', 'move', 'drain'] &&
        variables.spec.?type.orValue('') in ['RebuildInstance', 'Switchover'] &&
        (!variables.spec.?force.orValue(false) ||
        variables.spec.type == 'RebuildInstance' && variables.madeFor != 'recovery') &&
        variables.spec.?rebuildFrom.orValue([]).all(from, from.?inPlace.orValue(false) && size(from.?instances.orValue([])) == 1 &&
        !has(from.restoreEnv))
    - message: berth creates only its own Lease
      reason: Forbidden
      expression: variables.write != 'CREATE leases' || request.name == '{{ $name }}'
    - message: berth records a move only in a Cluster that has opted in
      reason: Forbidden
      expression: variables.write != 'UPDATE clusters' || !variables.changesMove || variables.mayMove
    # The mark keeps berth from deleting a volume that somebody else has retained.
    - message: >-
        berth only sets a volume to Retain and marks it, sets a marked one back, or reserves a Released one for its claim's name,
        and only for a namespace that it follows
      reason: Forbidden
      expression: >-
        variables.write != 'UPDATE persistentvolumes' ||
        {{- with .Values.namespaces }}
        variables.oldSpec.?claimRef.?namespace.orValue('') in {{ toJson . }} &&
        {{- end }}
        (variables.oldPhase == 'Released' && variables.oldSpec.persistentVolumeReclaimPolicy == 'Retain' &&
        variables.annotations == variables.oldAnnotations && has(variables.spec.claimRef) && !has(variables.spec.claimRef.uid) &&
        {{ include "berth.sameBut" (list "variables.spec" "variables.oldSpec" "claimRef") }} &&
        {{ include "berth.sameBut" (list "variables.spec.claimRef" "variables.oldSpec.claimRef" "uid") }} ||
        {{ include "berth.sameBut" (list "variables.spec" "variables.oldSpec" "persistentVolumeReclaimPolicy") }} &&
        (variables.spec == variables.oldSpec && variables.annotations == variables.oldAnnotations ||
        variables.oldSpec.persistentVolumeReclaimPolicy == 'Delete' && variables.spec.persistentVolumeReclaimPolicy == 'Retain' ||
        variables.spec.persistentVolumeReclaimPolicy == 'Delete' && 'berth/retained' in variables.oldAnnotations))
    - message: berth creates only a plain Backup for a move
      reason: Forbidden
      expression: >-
        variables.write != 'CREATE backups' || variables.madeFor in ['recovery', 'move', 'drain'] &&
        variables.spec.all(field, field in ['backupPolicyName', 'backupMethod', 'deletionPolicy', 'retentionPeriod'])
    - message: berth writes only its own PodDisruptionBudgets, which select the replicas of one component
      reason: Forbidden
      expression: >-
        variables.resource != 'poddisruptionbudgets' ||
        (request.operation == 'CREATE' || variables.oldLabels[?'berth/made-for'].orValue('') == 'drain') &&
        (request.operation == 'DELETE' || variables.madeFor == 'drain' &&
        variables.spec.?selector.?matchLabels[?'workloads.kubeblocks.io/instance'].hasValue())
    - message: in a pod, berth runs only its own scripts, with no input; its image and its chart must be of one version
      reason: Forbidden
      expression: >-
        request.operation != 'CONNECT' || !dyn(object).?stdin.orValue(false) && !dyn(object).?tty.orValue(false) &&
        [dyn(object).command].all(words, words != null && size(words) >= 4 && words[0] == 'sh' && words[1] == '-c' &&
        words[3] == 'berth' && words[2] in {{ include "berth.scripts" . }})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-writes
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-writes
  validationActions: [Deny]
{{- end }}
