{{- /* What the Deployment and the sidecar patch have in common: part of a pod's spec. */ -}}
{{- define "berth.pod" -}}
{{- $admission := include "berth.admission" . | fromJson }}
{{- $eventLog := include "berth.keepsEventLog" . }}
{{- with .Values.imagePullSecrets -}}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{ end -}}
{{- if or $eventLog $admission.enabled -}}
volumes:
  {{- if $eventLog }}
  - name: berth-event-log
    {{- with .Values.eventLog.existingClaim }}
    persistentVolumeClaim:
      claimName: {{ quote . }}
    {{- else }}
    {{- /* No sizeLimit: berth rotates the log, and a limit that is passed evicts the whole pod. */}}
    emptyDir: {}
    {{- end }}
  {{- end }}
  {{- if $admission.enabled }}
  - name: berth-webhook
    secret:
      secretName: {{ quote $admission.secretName }}
      {{- /* The manager's pod must start whatever has become of berth's Secret. */}}
      optional: {{ .Values.sidecar.enabled }}
  {{- end }}
{{ end -}}
containers:
  - name: berth
    {{- with .Values.image }}
    image: {{ ternary (printf "%s:%s" .repository .tag) (printf "%s@%s" .repository .digest) (empty .digest) | quote }}
    imagePullPolicy: {{ .pullPolicy }}
    {{- end }}
    args:
      {{- include "berth.args" . | nindent 6 }}
    ports:
      - name: berth
        containerPort: {{ int .Values.port }}
        protocol: TCP
      {{- if $admission.enabled }}
      - name: berth-webhook
        containerPort: {{ int $admission.port }}
        protocol: TCP
      {{- end }}
    {{- /* A sidecar that fails any probe takes the manager's pod out of service. */}}
    {{- if not .Values.sidecar.enabled }}
    livenessProbe:
      httpGet: {path: /healthz, port: berth}
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: berth}
      periodSeconds: 5
      timeoutSeconds: 5
    {{- end }}
    terminationMessagePolicy: FallbackToLogsOnError
    {{- with .Values.extraEnv }}
    env:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with .Values.resources }}
    resources:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with .Values.securityContext }}
    securityContext:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- if or $eventLog $admission.enabled }}
    volumeMounts:
      {{- if $eventLog }}
      - name: berth-event-log
        mountPath: /var/log/berth
      {{- end }}
      {{- if $admission.enabled }}
      - name: berth-webhook
        mountPath: /etc/berth/webhook
        readOnly: true
      {{- end }}
    {{- end }}
{{- end }}

{{- define "berth.args" -}}
{{- $eventLog := include "berth.keepsEventLog" . -}}
- run
- --listen=:{{ int .Values.port }}
- --leader-elect
- --leader-elect-namespace={{ .Release.Namespace }}
- --leader-elect-lease={{ include "berth.name" . }}
- --leader-elect-lease-duration={{ .Values.leaseDuration }}
- --max-attempts={{ int .Values.maxAttempts }}
- --max-repairs-per-minute={{ int .Values.maxRepairsPerMinute }}
- --stale-after={{ .Values.staleAfter }}
- {{ printf "--controller-selector=%s" .Values.controllerSelector | quote }}
- --log-format={{ .Values.log.format }}
- --log-level={{ .Values.log.level }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- with .Values.namespaces }}
- --namespaces={{ join "," . }}
{{- end }}
{{- with .Values.disable }}
- --disable={{ join "," . }}
{{- end }}
{{- with .Values.recoverAfter }}
- --recover-after={{ . }}
{{- end }}
{{- if .Values.moveStarted }}
- --move-started
{{- end }}
{{- if $eventLog }}
- --event-log=/var/log/berth/events.log
- --event-log-max-size={{ .Values.eventLog.maxSize }}
- --event-log-keep={{ int .Values.eventLog.keep }}
{{- end }}
{{- $admission := include "berth.admission" . | fromJson }}
{{- if $admission.enabled }}
- --webhook-listen=:{{ int $admission.port }}
- --webhook-cert-dir=/etc/berth/webhook
{{- end }}
{{- if .Values.sidecar.enabled }}
- --sidecar
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "berth.keepsEventLog" -}}
{{- if .Values.eventLog.existingClaim }}
{{- if .Values.sidecar.enabled }}
{{- fail "eventLog.existingClaim: a claim that one pod holds would stall each rollout of KubeBlocks's manager, so a sidecar takes none" }}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
{{- fail "eventLog.existingClaim: two replicas cannot write one event log, so set replicas to 1" }}
{{- end }}
{{- end }}
{{- if or .Values.eventLog.enabled .Values.eventLog.existingClaim }}true{{ end }}
{{- end }}
