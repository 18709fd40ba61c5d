# A copy of orders, from last night's Backup.
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata:
  name: copy
  namespace: shop
  annotations:
    kubeblocks.io/restore-from-backup: '{"db": {"name": "nightly"}}'
spec:
  terminationPolicy: Delete
  componentSpecs:
    - name: db
      componentDef: postgresql-16
      replicas: 2
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/instance: orders  # one replica to a node
      volumeClaimTemplates:
        - name: data
          spec: {storageClassName: local, resources: {requests: {storage: 20Gi}}}
