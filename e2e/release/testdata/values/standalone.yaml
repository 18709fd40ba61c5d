# Every value of a standalone berth, away from its default.
global: {}
image: {repository: own/berth, tag: v7, pullPolicy: Always}
imagePullSecrets: [{name: pull}]
dryRun: true
namespaces: [shop, kb-system]
disable: [place, rewrite, repin, tolerate, replace]
moveStarted: true
maxAttempts: 1
maxRepairsPerMinute: 0
staleAfter: 1h30m
controllerSelector: app=manager
log: {format: text, level: debug}
eventLog: {enabled: true, maxSize: 8Mi, keep: 3}
leaseDuration: 30s
port: 9000
replicas: 2
podDisruptionBudget: {enabled: true}
resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {memory: 2Gi}}
securityContext: {runAsUser: 1000}
podLabels: {team: data}
podAnnotations: {owner: data}
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: arch, operator: Exists}]}]
priorityClassName: high
serviceMonitor: {enabled: true, interval: 10s, labels: {release: monitors}}
prometheusRule: {enabled: true, labels: {release: rules}}
dashboard: {enabled: true, labels: {release: dashboards}}
