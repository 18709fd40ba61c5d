{{- /*
The manager's Deployment must not be part of this release, or `helm uninstall` would delete it.
So the release only holds the patch, for a server-side apply under a field manager of its own.
*/ -}}
{{- define "berth.sidecarTarget" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Values.sidecar.deployment }}
  namespace: {{ quote .Release.Namespace }}
{{- end }}

{{- if .Values.sidecar.enabled }}
{{- if has (int .Values.port) (list 8080 8081 9443) }}
{{- fail (printf "port: KubeBlocks's manager listens on %d in the same pod" (int .Values.port)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.name" . }}-sidecar
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
data:
  add: |
    {{- include "berth.sidecarTarget" . | nindent 4 }}
    spec:
      template:
        metadata:
          labels:
            {{- include "berth.podSelector" . | nindent 12 }}
        spec:
          {{- include "berth.pod" . | nindent 10 }}
  # Applying no fields gives up those that were applied before.
  remove: |
    {{- include "berth.sidecarTarget" . | nindent 4 }}
{{- end }}
