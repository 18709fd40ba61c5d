{{- /* docs/security.md gives the reason for each rule. */ -}}

{{- /* The repairs that are switched on, with a space between them. */ -}}
{{- define "berth.repairs" -}}
{{- $repairs := list "place" "rewrite" "repin" "tolerate" "replace" }}
{{- range .Values.disable }}{{ $repairs = without $repairs . }}{{ end }}
{{- if not .Values.dryRun }}{{ join " " $repairs }}{{ end }}
{{- end }}

{{- /* The followed namespaces that Helm can see do not exist. A Role in one of them would fail the install. */ -}}
{{- define "berth.absentNamespaces" -}}
{{- $absent := list }}
{{- if and .Values.namespaces (lookup "v1" "Namespace" "" "kube-system") }}
{{- range without (uniq .Values.namespaces) .Release.Namespace }}
{{- if not (lookup "v1" "Namespace" "" .) }}{{ $absent = append $absent . }}{{ end }}
{{- end }}
{{- end }}
{{- join " " $absent }}
{{- end }}

{{- define "berth.eventRule" -}}
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}

{{- /* The writes to objects that are in a namespace. */ -}}
{{- define "berth.namespacedWrites" -}}
{{- $repairs := include "berth.repairs" . | splitList " " | compact }}
{{- include "berth.eventRule" . }}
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
  resources: [backups]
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
{{- end }}

{{- /* A Role and its binding. It takes a dict of root, name, namespace and rules. */ -}}
{{- define "berth.role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "berth.labels" .root | nindent 4 }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .name }}
  namespace: {{ quote .namespace }}
  labels:
    {{- include "berth.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .name }}
subjects:
  - {{ include "berth.subject" .root | indent 4 | trim }}
{{- end }}
