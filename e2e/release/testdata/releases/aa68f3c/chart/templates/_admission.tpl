{{- /*
The admission values as JSON, with secretName resolved. The defaults stand here again because
`helm upgrade --reuse-values` from a release that had no admission leaves them out.
*/ -}}
{{- define "berth.admission" -}}
{{- $given := .Values.admission | default dict }}
{{- $certManager := dig "certManager" "enabled" false $given }}
{{- $named := dig "secretName" "" $given }}
{{- dict
  "enabled" (dig "enabled" true $given)
  "port" (dig "port" 9708 $given | int)
  "pinPolicy" (dig "pinPolicy" false $given)
  "certManager" $certManager
  "named" (not (empty $named))
  "secretName" ($named | default (printf "%s-webhook%s" (include "berth.name" .) (ternary "-issued" "" $certManager)))
  "caBundle" (dig "caBundle" "" $given)
  | toJson }}
{{- end }}

{{- define "berth.webhookMetadata" -}}
name: {{ include "berth.name" . }}-webhook
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "berth.labels" . | nindent 2 }}
{{- end }}

{{- /* A Service's name has at most 63 characters. */ -}}
{{- define "berth.webhookService" -}}
{{ include "berth.name" . | trunc 55 | trimSuffix "-" }}-webhook
{{- end }}

{{- define "berth.namespaceSelector" -}}
{{- with .Values.namespaces -}}
matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
{{- else -}}
{}
{{- end }}
{{- end }}
