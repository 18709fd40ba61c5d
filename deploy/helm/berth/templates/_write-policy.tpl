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

{{- /* CEL that holds if two maps are equal but for some fields. It takes a list: the two maps, and then those fields. */ -}}
{{- define "berth.sameBut" -}}
{{- $new := index . 0 }}
{{- $old := index . 1 -}}
[{{ $new }}, {{ $old }}].all(side, side.all(field, field in {{ slice . 2 | toJson }} || {{ $new }}[?field] == {{ $old }}[?field]))
{{- end }}

{{- /*
CEL that holds if one component has gained or lost one replica and still has one, and nothing else has changed but that
the name of that replica has left or joined offlineInstances.
*/ -}}
{{- define "berth.resizesByOne" -}}
{{ include "berth.sameBut" (list "variables.spec" "variables.oldSpec" "componentSpecs") }} &&
variables.spec.?componentSpecs.orValue([]).map(c, c.name) == variables.oldSpec.?componentSpecs.orValue([]).map(c, c.name) &&
[variables.spec.?componentSpecs.orValue([]).filter(c, !(c in variables.oldSpec.componentSpecs))].all(changed, size(changed) == 1 &&
changed.all(now, variables.oldSpec.componentSpecs.exists(was, was.name == now.name && now.?replicas.orValue(1) >= 1 &&
{{ include "berth.sameBut" (list "now" "was" "replicas" "offlineInstances") }} &&
[[now, was], [was, now]].exists(pair, pair[0].?replicas.orValue(1) == pair[1].?replicas.orValue(1) + 1 &&
pair[0].?offlineInstances.orValue([]).all(name, name in pair[1].?offlineInstances.orValue([])) &&
size(pair[1].?offlineInstances.orValue([]).filter(name, !(name in pair[0].?offlineInstances.orValue([])))) <= 1))))
{{- end }}

{{- /* The scripts that berth may run, as a list in CEL. An eviction needs only the questions. `make docs` writes the files. */ -}}
{{- define "berth.scripts" -}}
{{- $scripts := list }}
{{- range $path, $text := .Files.Glob "files/programs/*.sh" }}
{{- if or (include "berth.moves" $) (and (include "berth.evicts" $) (hasSuffix "-ask.sh" $path)) }}
{{- $scripts = append $scripts (toString $text) }}
{{- end }}
{{- end }}
{{- toRawJson $scripts }}
{{- end }}
