{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- if .Values.sidecar.enabled }}
{{- fail "networkPolicy.enabled: a NetworkPolicy covers a whole pod, so for a sidecar it would cut off KubeBlocks's manager" }}
{{- end }}
{{- $admission := include "berth.admission" . | fromJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "berth.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "berth.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: TCP, port: {{ int .Values.port }}}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if $admission.enabled }}
    - ports: [{protocol: TCP, port: {{ int $admission.port }}}]
      {{- with $policy.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  egress:
    - ports:
        {{- range $policy.apiServerPorts | default (list 443 6443 8443) }}
        - {protocol: TCP, port: {{ int . }}}
        {{- end }}
      {{- with $policy.apiServerTo }}
      to: {{ toJson . }}
      {{- end }}
    # Some clouds give a pod the API server's address as a name.
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
{{- end }}
