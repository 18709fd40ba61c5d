image:
  # No image is published. These defaults name the one that `make image` builds.
  repository: berth
  tag: local
  # A digest (sha256:...) takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Report what would be repaired. The only rights to write are then for Events and the Lease.
dryRun: false
# Follow only the operations whose pods are in these namespaces; empty means all. Addons are installed
# in KubeBlocks's own namespace. berth may write only in these, and still reads every namespace.
namespaces: []
# Repairs to switch off, and to withhold the rights for: place, rewrite, repin, tolerate, replace.
disable: []
# Evict a rebuilt pod that has already started on the wrong node.
moveStarted: false
# Rebuild a replica once the Node of its disk has been deleted for this long, such as 30m, in Clusters that are
# annotated berth/recover: "true". Only this grants the right to create OpsRequests. "" is never.
recoverAfter: ""
# Attempts on one operation, across restarts.
maxAttempts: 5
# Attempts started in any minute; 0 lifts the cap.
maxRepairsPerMinute: 30
# A rebuild that has been blocked for longer waits for the annotation berth/approve.
staleAfter: 1h
# The labels of KubeBlocks's own controller pods.
controllerSelector: app.kubernetes.io/name=kubeblocks
# More flags for `berth run`. They grant no right, so prefer the values above.
extraArgs: []
# The environment of berth's container, such as [{name: GOMEMLIMIT, value: 270MiB}].
extraEnv: []

# A ValidatingAdmissionPolicy that holds berth's account to the objects and fields that its repairs write.
# It is installed where the cluster serves one, and never for a sidecar. See docs/security.md.
writePolicy:
  enabled: true

# Close all but berth's two ports, the way to the API server and DNS. The lists take the peers of a
# NetworkPolicy, such as {ipBlock: {cidr: 10.0.0.0/28}}; an empty one allows any.
networkPolicy:
  enabled: false
  metricsFrom: []
  webhookFrom: []
  apiServerTo: []
  # The ports of the API server itself, as `kubectl get endpointslices -n default` shows them.
  apiServerPorts: [443, 6443, 8443]

# Prevent faults as objects are created. The webhook never rejects, and the API server goes on without it
# after 2 s. See docs/admission.md.
admission:
  enabled: true
  port: 9708
  # By default the chart makes a certificate for ten years, and keeps it across upgrades. Where Helm cannot
  # read the cluster, as under Argo CD, use one of the next two.
  certManager:
    enabled: false
  # A Secret of your own with tls.crt and tls.key, and the PEM of its authority unless it has that as ca.crt.
  secretName: ""
  caBundle: ""
  # Also keep the pin of an in-place rebuild inside the API server, by a MutatingAdmissionPolicy. That works
  # with berth down, and without the webhook.
  pinPolicy: false

log:
  format: json
  level: info

# A record of every input and decision, for `berth replay`. It lies on an emptyDir and goes with the pod.
eventLog:
  enabled: false
  maxSize: 64Mi
  keep: 5
  # A claim of your own on which the log outlives the pod. It switches the log on, and needs replicas: 1.
  existingClaim: ""

# The election is always on: even one replica overlaps with its successor during a rollout.
leaseDuration: 15s
# Serves /healthz, /readyz and /metrics.
port: 9707

replicas: 1
podDisruptionBudget:
  enabled: false

# Enough for 39,000 pods: request 50 MiB, and 2 MiB for each 1,000 pods in the cluster. See docs/performance.md.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

# Meets the restricted Pod Security level. The image names its own user, 65532.
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault

# When empty, a pod with eventLog.existingClaim gets fsGroup: 65532, so that berth can write to the claim.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
# When empty, replicas prefer different nodes.
affinity: {}
priorityClassName: ""

# These two need the Prometheus Operator's CRDs. Give the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where your copy of the folder docs is served. Each alert links to its section of alerts.md there.
  manualURL: ""
# A ConfigMap that holds the dashboard, for Grafana's sidecar to find.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# Run inside the pods of KubeBlocks's manager instead. The release then holds berth's rights and a patch
# for the manager's Deployment, and must be in the manager's namespace. See docs/install.md.
sidecar:
  enabled: false
  deployment: kubeblocks
  serviceAccount: kubeblocks
