{{- /* Why there is no write policy, or nothing if there is one. */ -}}
{{- define "berth.whyNoWritePolicy" -}}
{{- $serves := .Capabilities.APIVersions }}
{{- $served := $serves.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- /* `helm template` knows no kinds at all, and so goes by the version. */}}
{{- if not ($serves.Has "v1/Pod") }}
{{- $served = or $served (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if not (dig "enabled" true (.Values.writePolicy | default dict)) -}}
writePolicy.enabled is false
{{- else if .Values.sidecar.enabled -}}
a sidecar has the manager's account, and the policy would bind the manager too
{{- else if not $served -}}
this cluster serves no ValidatingAdmissionPolicy, which came with Kubernetes 1.30
{{- end }}
{{- end }}

{{- /*
CEL that holds if two values differ only where a shape allows. It takes a dict of new, old, shape and depth.
A shape maps each field that may differ to true, to the shape of an object, or to a list of one shape for named items.
*/ -}}
{{- define "berth.differsOnlyIn" -}}
{{- $key := printf "k%d" (int .depth) }}
{{- $new := printf "%s[%s]" .new $key }}
{{- $old := printf "%s[%s]" .old $key }}
{{- $deeper := add1 .depth -}}
size({{ .new }}) == size({{ .old }}) && {{ .new }}.all({{ $key }}, {{ $key }} in {{ .old }} && ({{ $new }} == {{ $old }}
{{- range $field, $shape := .shape }} || {{ $key }} == '{{ $field }}'
{{- if kindIs "map" $shape }} && {{ include "berth.differsOnlyIn" (dict "new" $new "old" $old "shape" $shape "depth" $deeper) }}
{{- else if kindIs "slice" $shape }}
{{- $n := printf "n%d" $deeper }}
{{- $o := printf "o%d" $deeper }} && {{ $new }}.map({{ $n }}, {{ $n }}.name) == {{ $old }}.map({{ $o }}, {{ $o }}.name)
{{- "" }} && {{ $new }}.all({{ $n }}, {{ $old }}.exists({{ $o }}, {{ $n }}.name == {{ $o }}.name
{{- "" }} && {{ include "berth.differsOnlyIn" (dict "new" $n "old" $o "shape" (first $shape) "depth" $deeper) }}))
{{- end }}
{{- end }}))
{{- end }}

{{- /* CEL that holds if a Cluster's spec has changed only in rules between pods. */ -}}
{{- define "berth.onlyRulesDiffer" -}}
{{- $policy := dict "topologySpreadConstraints" true "affinity" (dict "podAffinity" true "podAntiAffinity" true) }}
{{- $component := dict "schedulingPolicy" $policy "instances" (list (dict "schedulingPolicy" $policy)) }}
{{- $sharding := dict "template" $component "shardTemplates" (list $component) }}
{{- $spec := dict "schedulingPolicy" $policy "componentSpecs" (list $component) "shardings" (list $sharding) }}
{{- $_ := set $spec "shardingSpecs" (list (dict "template" $component)) }}
{{- include "berth.differsOnlyIn" (dict "new" "variables.spec" "old" "variables.oldSpec" "shape" $spec "depth" 0) }}
{{- end }}
