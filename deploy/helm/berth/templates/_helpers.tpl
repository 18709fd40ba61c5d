{{- define "berth.name" -}}
{{ ternary .Release.Name (printf "%s-berth" .Release.Name) (contains "berth" .Release.Name) }}
{{- end }}

{{- define "berth.selectorLabels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ include "berth.name" . }}
{{- end }}

{{- define "berth.labels" -}}
{{ include "berth.selectorLabels" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "berth.metadata" -}}
name: {{ include "berth.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- define "berth.subject" -}}
kind: ServiceAccount
name: {{ ternary .Values.sidecar.serviceAccount (include "berth.name" .) .Values.sidecar.enabled | quote }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- /* The labels of the pods that berth runs in. */ -}}
{{- define "berth.podSelector" -}}
{{- if .Values.sidecar.enabled -}}
berth/sidecar: {{ include "berth.name" . }}
{{- else -}}
{{ include "berth.selectorLabels" . }}
{{- end }}
{{- end }}
