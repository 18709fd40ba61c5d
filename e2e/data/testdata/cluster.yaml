{{- define "size"}}
      resources:
        requests: {cpu: 10m, memory: 128Mi}
        limits: {cpu: "1", memory: 1Gi}
      volumeClaimTemplates:
        - name: data
          spec: {storageClassName: "{{.Class}}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
{{- end -}}
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata:
  name: {{.Name}}
  annotations: {{json .Annotations}}
spec:
  terminationPolicy: WipeOut
{{- if eq .Engine "etcd"}}
  services:
    - {name: etcd, serviceName: etcd-etcd, componentSelector: etcd, roleSelector: leader, spec: {ports: [{name: client, port: 2379}]}}
{{- else}}
  clusterDef: {{.Engine}}
  topology: {{if .Standalone}}standalone{{else}}replication{{end}}
{{- end}}
  componentSpecs:
    - name: {{.Engine}}
      serviceVersion: "{{.Version}}"
      replicas: {{.Replicas}}
      schedulingPolicy: {affinity: {{json .Affinity}}}
{{- template "size" .}}
{{- if eq .Engine "etcd"}}
      componentDef: etcd
{{- end}}
{{- if .Templated}}
      instances: [{name: own, replicas: {{.Replicas}}}]
{{- end}}
{{- if .TLS}}
      tls: true
      issuer: {name: KubeBlocks}
{{- end}}
{{- if and (eq .Engine "redis") (not .Standalone)}}
    - name: redis-sentinel
      serviceVersion: "{{.Version}}"
      replicas: 3
      schedulingPolicy: {affinity: {{json .SentinelAffinity}}}
{{- template "size" .}}
{{- end}}
