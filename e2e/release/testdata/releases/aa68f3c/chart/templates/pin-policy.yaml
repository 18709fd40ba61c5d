{{- $admission := include "berth.admission" . | fromJson }}
{{- if and $admission.pinPolicy (not .Values.dryRun) (not (has "repin" .Values.disable)) }}
{{- $name := printf "%s-pin" (include "berth.name" .) }}
{{- $serves := .Capabilities.APIVersions }}
{{- $apiVersion := "" }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
{{- if $serves.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $apiVersion = printf "admissionregistration.k8s.io/%s" . }}
{{- end }}
{{- end }}
{{- if not $apiVersion }}
{{- fail (print "admission.pinPolicy: this cluster serves no MutatingAdmissionPolicy. Before Kubernetes 1.36, the API server needs "
  "the feature gate of that name and --runtime-config for its version. For `helm template`, pass "
  "--api-versions admissionregistration.k8s.io/VERSION/MutatingAdmissionPolicy") }}
{{- end }}
{{- $group := "operations.kubeblocks.io" }}
{{- $typeLabel := "operations.kubeblocks.io/ops-type" }}
{{- if and ($serves.Has "apps.kubeblocks.io/v1alpha1/OpsRequest") (not ($serves.Has "operations.kubeblocks.io/v1alpha1/OpsRequest")) }}
{{- $group = "apps.kubeblocks.io" }}
{{- $typeLabel = "ops.kubeblocks.io/ops-type" }}
{{- end }}
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind: {apiVersion: {{ $group }}/v1alpha1, kind: OpsRequest}
  matchConstraints:
    namespaceSelector:
      {{- include "berth.namespaceSelector" . | nindent 6 }}
    objectSelector:
      matchLabels: {app.kubernetes.io/managed-by: kubeblocks}
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    - name: request-is-running
      expression: params.?status.?phase.orValue('') == 'Running' && !has(params.metadata.deletionTimestamp)
    - name: database-pod-has-no-node
      expression: >-
        object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'InstanceSet') &&
        object.spec.?nodeName.orValue('') == '' && !object.spec.?nodeSelector[?'kubernetes.io/hostname'].hasValue()
    - name: instance-is-unfinished
      expression: >-
        !params.status.?components.orValue({}).exists(name, params.status.components[name].?progressDetails.orValue([]).exists(detail,
        detail.?objectKey.orValue('') == 'Pod/' + object.metadata.name && detail.?status.orValue('') in ['Succeed', 'Failed']))
  variables:
    # The target, as a list of one or none.
    - name: targets
      expression: >-
        params.spec.?rebuildFrom.orValue([]).filter(from, from.?inPlace.orValue(false))
        .map(from, from.instances.filter(i, i.name == object.metadata.name && i.?targetNodeName.orValue('') != ''))
        .filter(found, size(found) > 0).map(found, string(found[0].targetNodeName))
    - name: pins
      expression: >-
        size(variables.targets) > 0 &&
        object.metadata.?annotations[?'berth/ignore'].orValue('false') == 'false' &&
        params.metadata.?annotations[?'berth/ignore'].orValue('false') == 'false' &&
        namespaceObject.metadata.?annotations[?'berth/ignore'].orValue('false') == 'false'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.pins ? [] : [
            has(object.spec.nodeSelector)
              ? JSONPatch{op: 'add', path: '/spec/nodeSelector/kubernetes.io~1hostname', value: variables.targets[0]}
              : JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {'kubernetes.io/hostname': variables.targets[0]}},
            has(object.metadata.annotations)
              ? JSONPatch{op: 'add', path: '/metadata/annotations/berth~1admitted', value: 'PodPinned'}
              : JSONPatch{op: 'add', path: '/metadata/annotations', value: {'berth/admitted': 'PodPinned'}}
          ]
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  # With no namespace, these are the requests in the pod's own.
  paramRef:
    selector:
      matchLabels: { {{- $typeLabel }}: RebuildInstance}
    parameterNotFoundAction: Allow
{{- end }}
