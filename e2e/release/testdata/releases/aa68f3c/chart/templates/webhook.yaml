{{- $admission := include "berth.admission" . | fromJson }}
{{- if $admission.enabled }}
{{- $name := include "berth.name" . }}
{{- $service := include "berth.webhookService" . }}
{{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
{{- $caBundle := $admission.caBundle | b64enc }}
{{- if eq (int $admission.port) (int .Values.port) }}
{{- fail (printf "admission.port: berth serves its metrics on %d" (int .Values.port)) }}
{{- end }}
{{- if and .Values.sidecar.enabled (has (int $admission.port) (list 8080 8081 9443)) }}
{{- fail (printf "admission.port: KubeBlocks's manager listens on %d in the same pod" (int $admission.port)) }}
{{- end }}
{{- if and $admission.certManager $admission.named }}
{{- fail "admission.secretName and admission.certManager.enabled are two sources of the certificate: choose one" }}
{{- end }}
{{- if and $caBundle (not $admission.named) }}
{{- fail "admission.caBundle goes with admission.secretName" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $service }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "berth.podSelector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: berth-webhook
{{- if $admission.certManager }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "berth.webhookMetadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "berth.webhookMetadata" . | nindent 2 }}
spec:
  secretName: {{ $admission.secretName }}
  issuerRef: {kind: Issuer, name: {{ $name }}-webhook}
  subject: {organizations: [berth]}
  dnsNames: [{{ $host }}]
  duration: 8760h
{{- else if $admission.named }}
{{- if not $caBundle }}
{{- $caBundle = lookup "v1" "Secret" .Release.Namespace $admission.secretName | dig "data" "ca.crt" "" }}
{{- end }}
{{- if not $caBundle }}
{{- fail (printf "admission.caBundle: set it, because Helm sees no ca.crt in a Secret %s/%s" .Release.Namespace $admission.secretName) }}
{{- end }}
{{- else }}
{{- $pair := lookup "v1" "Secret" .Release.Namespace $admission.secretName | dig "data" dict }}
{{- if not (and (get $pair "tls.crt") (get $pair "tls.key")) }}
{{- /* It signs itself, so there is no authority whose key could sign another. */}}
{{- $made := genSelfSignedCertWithKey "berth" nil (list $host) 3650 (genPrivateKey "ecdsa") }}
{{- $pair = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
{{- $caBundle = get $pair "tls.crt" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.webhookMetadata" . | nindent 2 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ get $pair "tls.crt" }}
  tls.key: {{ get $pair "tls.key" }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  {{- if $admission.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}-webhook
  {{- end }}
{{- /*
A label selector cannot say "or", so there is a webhook for each way in which KubeBlocks labels its pods and Jobs.
Each leaves out what those before it select: no object waits for berth twice.
*/}}
{{- $managers := list "kubeblocks" "kubeblocks-dataprotection" }}
{{- $selectors := dict "managed" (list (dict "key" "app.kubernetes.io/managed-by" "operator" "In" "values" $managers)) }}
{{- $others := list (dict "key" "app.kubernetes.io/managed-by" "operator" "NotIn" "values" $managers) }}
{{- range $kind, $label := dict
  "helpers" "operations.kubeblocks.io/ops-name"
  "helpers-v0" "ops.kubeblocks.io/ops-name"
  "repositories" "dataprotection.kubeblocks.io/backup-repo-name" }}
{{- $_ := set $selectors $kind (append $others (dict "key" $label "operator" "Exists")) }}
{{- $others = append $others (dict "key" $label "operator" "DoesNotExist") }}
{{- end }}
webhooks:
  {{- range $kind := keys $selectors | sortAlpha | concat (list "clusters") }}
  - name: {{ $kind }}.admission.berth
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    reinvocationPolicy: Never
    clientConfig:
      service: {namespace: {{ quote $.Release.Namespace }}, name: {{ $service }}, port: 443, path: /admit}
      {{- with $caBundle }}
      caBundle: {{ . }}
      {{- end }}
    namespaceSelector:
      {{- include "berth.namespaceSelector" $ | nindent 6 }}
    {{- if eq $kind "clusters" }}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [apps.kubeblocks.io], apiVersions: ["*"], resources: [clusters]}
      - {operations: [CREATE], apiGroups: [apps.kubeblocks.io, operations.kubeblocks.io], apiVersions: ["*"], resources: [opsrequests]}
    {{- if semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version }}
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || has(object.spec) && (!has(oldObject.spec) || object.spec != oldObject.spec)
    {{- end }}
    {{- else }}
    objectSelector:
      matchExpressions:
        {{- get $selectors $kind | toYaml | nindent 8 }}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
      - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
    {{- end }}
  {{- end }}
{{- end }}
