{{- /* docs/security.md gives the reason for each rule. */ -}}
{{- $repairs := list "place" "rewrite" "repin" "tolerate" "replace" }}
{{- range .Values.disable }}{{ $repairs = without $repairs . }}{{ end }}
{{- if .Values.dryRun }}{{ $repairs = list }}{{ end }}
{{- if not .Values.sidecar.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "berth.name" . }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [apps.kubeblocks.io]
    resources: [clusters, components, opsrequests]
    verbs: [get, list, watch]
  - apiGroups: [operations.kubeblocks.io]
    resources: [opsrequests]
    verbs: [get, list, watch]
  - apiGroups: [workloads.kubeblocks.io]
    resources: [instancesets]
    verbs: [get, list, watch]
  - apiGroups: [dataprotection.kubeblocks.io]
    resources: [backuprepos, backups, restores]
    verbs: [get, list, watch]
  - apiGroups: [extensions.kubeblocks.io]
    resources: [addons]
    verbs: [get, list, watch]
  # berth starts without these two rules. A forecast then knows less of pods that do not exist yet.
  - apiGroups: [apps.kubeblocks.io]
    resources: [clusterdefinitions, componentdefinitions, shardingdefinitions, sidecardefinitions]
    verbs: [list, watch]
  - apiGroups: [dataprotection.kubeblocks.io]
    resources: [actionsets]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - actionsets.dataprotection.kubeblocks.io
      - addons.extensions.kubeblocks.io
      - backuprepos.dataprotection.kubeblocks.io
      - backups.dataprotection.kubeblocks.io
      - clusterdefinitions.apps.kubeblocks.io
      - clusters.apps.kubeblocks.io
      - componentdefinitions.apps.kubeblocks.io
      - components.apps.kubeblocks.io
      - instancesets.workloads.kubeblocks.io
      - opsrequests.apps.kubeblocks.io
      - opsrequests.operations.kubeblocks.io
      - restores.dataprotection.kubeblocks.io
      - shardingdefinitions.apps.kubeblocks.io
      - sidecardefinitions.apps.kubeblocks.io
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list, watch]
  {{- if $repairs }}
  # Any repair: the count of attempts. Also rewrite (clusters) and repin (instancesets).
  - apiGroups: [apps.kubeblocks.io]
    resources: [clusters, opsrequests]
    verbs: [patch]
  - apiGroups: [operations.kubeblocks.io]
    resources: [opsrequests]
    verbs: [patch]
  - apiGroups: [workloads.kubeblocks.io]
    resources: [instancesets]
    verbs: [patch]
  - apiGroups: [dataprotection.kubeblocks.io]
    resources: [backuprepos, backups]
    verbs: [patch]
  - apiGroups: [extensions.kubeblocks.io]
    resources: [addons]
    verbs: [patch]
  {{- end }}
  {{- if has "place" $repairs }}
  # place
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [patch]
  {{- end }}
  {{- if has "rewrite" $repairs }}
  # rewrite
  - apiGroups: [dataprotection.kubeblocks.io]
    resources: [restores]
    verbs: [delete]
  {{- end }}
  {{- if or (has "rewrite" $repairs) (has "repin" $repairs) (has "replace" $repairs) }}
  # rewrite, repin, replace
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  {{- end }}
  {{- if has "tolerate" $repairs }}
  # tolerate
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  {{- end }}
  {{- if has "replace" $repairs }}
  # replace
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  {{- end }}
  {{- if and .Values.moveStarted (has "repin" $repairs) }}
  # repin, with moveStarted
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  {{- if and .Values.recoverAfter (not .Values.dryRun) }}
  # recoverAfter: the rebuild request, and the record that it has been made.
  - apiGroups: [apps.kubeblocks.io, operations.kubeblocks.io]
    resources: [opsrequests]
    verbs: [create]
  - apiGroups: [apps.kubeblocks.io]
    resources: [clusters]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "berth.name" . }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "berth.name" . }}
subjects:
  - {{ include "berth.subject" . | indent 4 | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "berth.name" . }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "berth.name" . }}
subjects:
  - {{ include "berth.subject" . | indent 4 | trim }}
