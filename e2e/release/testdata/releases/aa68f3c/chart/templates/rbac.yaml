{{- /* docs/security.md gives the reason for each rule. */ -}}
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
    verbs: [list, watch]
  {{- if include "berth.repairs" . }}
  # Any repair: the count of attempts, on the two kinds that have no namespace.
  - apiGroups: [dataprotection.kubeblocks.io]
    resources: [backuprepos]
    verbs: [patch]
  - apiGroups: [extensions.kubeblocks.io]
    resources: [addons]
    verbs: [patch]
  {{- end }}
  {{- if not .Values.namespaces }}
  {{- include "berth.namespacedWrites" . | nindent 2 }}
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
{{- $name := printf "%s-writes" (include "berth.name" .) }}
{{- $absent := include "berth.absentNamespaces" . | splitList " " }}
{{- range uniq (.Values.namespaces | default list) }}
{{- if not (has . $absent) }}
---
{{ include "berth.role" (dict "root" $ "name" $name "namespace" . "rules" (include "berth.namespacedWrites" $)) }}
{{- end }}
{{- end }}
{{- /* Kubernetes keeps the Events of an Addon or a BackupRepo in the namespace default. */}}
{{- if and .Values.namespaces (not (has "default" .Values.namespaces)) }}
---
{{ include "berth.role" (dict "root" . "name" $name "namespace" "default" "rules" (include "berth.eventRule" .)) }}
{{- end }}
